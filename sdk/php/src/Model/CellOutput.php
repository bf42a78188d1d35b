<?php

declare(strict_types=1);

namespace Emberpod\Model;

/** One output of a cell, as in a notebook file: "stream", "execute_result", "display_data" or "error". */
final readonly class CellOutput extends Model
{
    /**
     * @param array<string, mixed> $data
     * @param array<string, mixed> $metadata
     * @param list<string> $traceback
     */
    public function __construct(
        public string $outputType,
        public ?string $name = null,
        public ?string $text = null,
        public array $data = [],
        public array $metadata = [],
        public ?int $executionCount = null,
        public ?string $ename = null,
        public ?string $evalue = null,
        public array $traceback = [],
    ) {
    }
}
