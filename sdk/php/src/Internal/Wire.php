<?php

declare(strict_types=1);

namespace Emberpod\Internal;

use Emberpod\Exception\ApiException;
use Emberpod\Exception\ValidationException;
use JsonException;

/**
 * How PHP's values are written in the API's paths, queries and JSON.
 *
 * @internal
 */
final class Wire
{
    public static function segment(string $name): string
    {
        return '/' . rawurlencode($name);
    }

    public static function seconds(?float $duration): ?int
    {
        return $duration === null ? null : (int) ceil($duration);
    }

    public static function milliseconds(?float $duration): ?int
    {
        return $duration === null ? null : (int) ceil(round($duration * 1000, 3));
    }

    /** @param ?array<mixed> $map Would be a JSON list if it were empty, or its keys were 0, 1 and so on. */
    public static function object(?array $map): ?object
    {
        return $map === null ? null : (object) $map;
    }

    /**
     * @param string|array<string>|null $items Would be a JSON object if its keys had gaps.
     * @return string|list<string>|null
     */
    public static function list(string|array|null $items): string|array|null
    {
        return is_array($items) ? array_values($items) : $items;
    }

    /** @param array<string, scalar|array<string, string>|null> $parameters */
    public static function query(array $parameters): string
    {
        $flat = [];
        foreach ($parameters as $name => $value) {
            foreach (is_array($value) ? $value : [$value] as $key => $item) {
                $flat[is_array($value) ? "$name.$key" : $name] = is_bool($item) ? json_encode($item) : $item;
            }
        }

        return http_build_query($flat, '', '&', PHP_QUERY_RFC3986);
    }

    public static function encode(mixed $value): string
    {
        try {
            return json_encode($value, JSON_THROW_ON_ERROR | JSON_UNESCAPED_SLASHES | JSON_UNESCAPED_UNICODE);
        } catch (JsonException $e) {
            throw new ValidationException("An argument cannot be sent as JSON: {$e->getMessage()}", previous: $e);
        }
    }

    public static function decode(string $json): mixed
    {
        try {
            return json_decode($json, true, flags: JSON_THROW_ON_ERROR);
        } catch (JsonException $e) {
            throw new ApiException("The reply is not the API's JSON", previous: $e);
        }
    }
}
