<?php

declare(strict_types=1);

namespace Emberpod\Model;

use Emberpod\Internal\Field;

/** The bytes of a process's output from $offset up to $nextOffset. */
final readonly class Logs extends Model
{
    public function __construct(
        public string $processId,
        public string $stream,
        public string $status,
        #[Field(base64: true)]
        public string $data,
        public int $offset,
        public int $nextOffset,
        public int $endOffset,
        public bool $eof,
        public bool $logOpen,
        public bool $truncated,
    ) {
    }
}
