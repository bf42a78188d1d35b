<?php

declare(strict_types=1);

namespace Emberpod\Model;

/** A file that a checkpoint lacks, in whole or in part. */
final readonly class SkippedFile extends Model
{
    public function __construct(
        public string $path,
        public string $reason,
    ) {
    }
}
