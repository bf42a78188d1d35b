<?php

declare(strict_types=1);

namespace Emberpod\Exception;

/** 429. */
final class RateLimitException extends EmberpodException
{
}
