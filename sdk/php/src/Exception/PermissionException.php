<?php

declare(strict_types=1);

namespace Emberpod\Exception;

/** 403. */
final class PermissionException extends EmberpodException
{
}
