<?php

declare(strict_types=1);

namespace Emberpod\Exception;

/** No answer, or only a part of one. */
final class ConnectionException extends EmberpodException
{
}
