<?php

declare(strict_types=1);

namespace Emberpod\Internal;

use Attribute;

/**
 * Says how a model's property is written in the API, where its name and type do not.
 *
 * @internal
 */
#[Attribute(Attribute::TARGET_PARAMETER | Attribute::TARGET_PROPERTY)]
final readonly class Field
{
    /** @param ?class-string<\Emberpod\Model\Model> $listOf */
    public function __construct(
        public ?string $name = null,
        public ?string $listOf = null,
        public bool $base64 = false,
        public bool $milliseconds = false,
    ) {
    }
}
