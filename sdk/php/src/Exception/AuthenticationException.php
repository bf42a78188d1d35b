<?php

declare(strict_types=1);

namespace Emberpod\Exception;

/** 401. */
final class AuthenticationException extends EmberpodException
{
}
