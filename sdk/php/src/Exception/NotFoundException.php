<?php

declare(strict_types=1);

namespace Emberpod\Exception;

/** 404. */
final class NotFoundException extends EmberpodException
{
}
