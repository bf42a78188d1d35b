<?php

declare(strict_types=1);

namespace Emberpod\Model;

/** Why a pause failed. */
final readonly class PauseError extends Model
{
    public function __construct(
        public string $code,
        public string $message,
    ) {
    }
}
