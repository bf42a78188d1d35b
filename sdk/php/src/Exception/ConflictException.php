<?php

declare(strict_types=1);

namespace Emberpod\Exception;

/** 409. */
final class ConflictException extends EmberpodException
{
}
