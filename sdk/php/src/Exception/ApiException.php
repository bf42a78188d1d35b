<?php

declare(strict_types=1);

namespace Emberpod\Exception;

/** Any other status, or a reply that is not the API's. */
final class ApiException extends EmberpodException
{
}
