<?php

declare(strict_types=1);

namespace Emberpod\Exception;

/** 5xx. */
final class ServerException extends EmberpodException
{
}
