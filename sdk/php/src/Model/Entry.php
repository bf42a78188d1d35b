<?php

declare(strict_types=1);

namespace Emberpod\Model;

use DateTimeImmutable;

/** Describes a file. For a link, all but its names and $kind are its target's. Its mode is octal. */
final readonly class Entry extends Model
{
    public function __construct(
        public string $name,
        public string $path,
        public string $type,
        public string $kind,
        public int $size,
        public int $uid,
        public int $gid,
        public string $mode,
        public DateTimeImmutable $modifiedAt,
        public ?string $linkTarget = null,
        public bool $skipped = false,
    ) {
    }
}
