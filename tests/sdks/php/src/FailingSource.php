<?php

declare(strict_types=1);

namespace Driver;

use RuntimeException;

// phpcs:disable PSR1.Methods.CamelCapsMethodName -- PHP names a stream wrapper's methods.

/** A stream that throws after its first bytes. */
final class FailingSource
{
    /** @var ?resource */
    public $context;
    private int $reads = 0;

    /** @return resource */
    public static function open(): mixed
    {
        stream_wrapper_register('failing', self::class);

        return fopen('failing://', 'rb');
    }

    public function stream_open(): bool
    {
        return true;
    }

    public function stream_read(): string
    {
        return $this->reads++ ? throw new RuntimeException('the source broke') : 'half';
    }

    public function stream_eof(): bool
    {
        return false;
    }
}
