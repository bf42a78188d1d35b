<?php

declare(strict_types=1);

namespace Emberpod\Model;

/** A file that was written to while a checkpoint read it. */
final readonly class ChangedFile extends Model
{
    public function __construct(
        public string $path,
    ) {
    }
}
