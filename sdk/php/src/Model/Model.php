<?php

declare(strict_types=1);

namespace Emberpod\Model;

use DateTimeImmutable;
use Emberpod\Internal\Field;
use JsonSerializable;
use ReflectionMethod;
use ReflectionParameter;

/** A reply of the API. Its durations are seconds, and json_encode() gives the API's form again. */
abstract readonly class Model implements JsonSerializable
{
    /** @param array<string, mixed> $reply The API's JSON, such as a reply to Client::request(). */
    public static function fromArray(array $reply): static
    {
        $arguments = [];
        foreach (self::fields() as $key => [$parameter, $field]) {
            if (isset($reply[$key])) {
                $arguments[$parameter->name] = self::decode($reply[$key], $parameter->getType()->getName(), $field);
            }
        }

        return new static(...$arguments);
    }

    /** @return array<string, mixed> */
    public function jsonSerialize(): array
    {
        $json = [];
        foreach (self::fields() as $key => [$parameter, $field]) {
            $value = $this->{$parameter->name};
            $json[$key] = match (true) {
                $field->base64 => base64_encode($value),
                $field->milliseconds => round($value * 1000, 3),
                $value instanceof DateTimeImmutable => $value->format(DATE_RFC3339_EXTENDED),
                default => $value,
            };
        }

        return $json;
    }

    /** @return array<string, array{ReflectionParameter, Field}> By their names in the API. */
    private static function fields(): array
    {
        static $byClass = [];
        if (!isset($byClass[static::class])) {
            foreach ((new ReflectionMethod(static::class, '__construct'))->getParameters() as $parameter) {
                $field = ($parameter->getAttributes(Field::class)[0] ?? null)?->newInstance() ?? new Field();
                $key = $field->name ?? strtolower(preg_replace('/[A-Z]/', '_$0', $parameter->name));
                $byClass[static::class][$key] = [$parameter, $field];
            }
        }

        return $byClass[static::class];
    }

    private static function decode(mixed $value, string $type, Field $field): mixed
    {
        return match (true) {
            $field->base64 => base64_decode($value),
            $field->milliseconds => $value / 1000,
            $field->listOf !== null => array_map($field->listOf::fromArray(...), $value),
            $type === DateTimeImmutable::class => new DateTimeImmutable($value),
            is_subclass_of($type, self::class) => $type::fromArray($value),
            default => $value,
        };
    }
}
