<?php

declare(strict_types=1);

namespace Emberpod\Model;

use Emberpod\Internal\Field;

/** A picture, whose $image is the bytes of a file of its $format. */
final readonly class Screenshot extends Model
{
    public function __construct(
        #[Field(base64: true)]
        public string $image,
        public string $format,
        public int $width,
        public int $height,
    ) {
    }
}
