<?php

declare(strict_types=1);

namespace Emberpod\Exception;

/** 400 or 413, or an argument that was refused before anything was sent. */
final class ValidationException extends EmberpodException
{
}
