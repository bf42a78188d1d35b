<?php

declare(strict_types=1);

namespace Emberpod\Model;

use Emberpod\Internal\Field;

/** A piece of a command's "stdout" or "stderr". No character is split between two. */
final readonly class Output extends Model
{
    public function __construct(
        #[Field('type')]
        public string $stream,
        public string $data,
    ) {
    }
}
