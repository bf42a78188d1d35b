<?php

declare(strict_types=1);

namespace Emberpod\Internal;

use CurlShareHandle;
use Emberpod\Client;
use Emberpod\Exception\ConnectionException;
use Emberpod\Exception\EmberpodException;
use Generator;
use SensitiveParameterValue;

/**
 * Sends calls, and sends them again where that is safe.
 *
 * @internal
 */
final class Transport
{
    private readonly CurlShareHandle $connections;

    public function __construct(
        private readonly string $baseUrl,
        private readonly SensitiveParameterValue $apiKey,
        private readonly int $maxRetries,
    ) {
        $this->connections = curl_share_init();
        foreach ([CURL_LOCK_DATA_CONNECT, CURL_LOCK_DATA_DNS, CURL_LOCK_DATA_SSL_SESSION] as $shared) {
            curl_share_setopt($this->connections, CURLSHOPT_SHARE, $shared);
        }
    }

    public function newRetries(): Retries
    {
        return new Retries($this->maxRetries);
    }

    /** Returns the reply's JSON. */
    public function fetch(Call $call): mixed
    {
        $retries = $this->newRetries();
        while (true) {
            $reply = $this->open($call, $retries);
            try {
                $body = $reply->body();

                return $body === '' ? null : Wire::decode($body);
            } catch (ConnectionException $failure) {
                $retries->wait($call->mayRetryAfter($failure) ? $failure : throw $failure);
            }
        }
    }

    /** Returns a successful reply, whose body is yet to be read. */
    public function open(Call $call, Retries $retries): Exchange
    {
        while (true) {
            $exchange = $this->start($call);
            try {
                return $exchange->status() < 300 ? $exchange : throw Failure::inReply($exchange);
            } catch (EmberpodException $failure) {
                if (!$exchange->couldNotConnect() && !$call->mayRetryAfter($failure)) {
                    throw $failure;
                }
                $retries->wait($failure);
            }
        }
    }

    /**
     * Yields the items under a field, and asks for each page when it is reached.
     * The caller may delete items meanwhile: none is skipped or repeated for that.
     *
     * @template T
     * @param callable(array<string, mixed>): T $make
     * @param array<string, mixed> $query
     * @return Generator<int, T>
     */
    public function pages(string $path, string $field, callable $make, array $query): Generator
    {
        [$offset, $total, $seen] = [0, 0, []];
        while (true) {
            [$field => $items, 'pagination' => $pagination] = $this->fetch(new Call('GET', $path, $query));
            $removed = $total - ($pagination['total'] ?? 0);
            $total -= $removed;
            if ($removed > 0 && $offset > 0) {
                // Later items have moved up, into pages that were read already.
                $query['offset'] = $offset = max(0, $offset - $removed);
                continue;
            }
            foreach ($items as $item) {
                $id = $item['id'] ?? $item['process_id'] ?? $item['sandbox_id'] ?? null;
                if ($id === null || !isset($seen[$id])) {
                    $seen[$id ?? ''] = true;
                    yield $make($item);
                }
            }
            if (isset($pagination['next_cursor'])) {
                $query['cursor'] = $pagination['next_cursor'];
            } elseif ($pagination['has_more'] && $items !== []) {
                $query['offset'] = $offset += count($items);
            } else {
                return;
            }
        }
    }

    private function start(Call $call): Exchange
    {
        $headers = ['Authorization: ApiKey ' . $this->apiKey->getValue(), 'Expect:'];
        foreach ($call->headers as $name => $value) {
            $headers[] = "$name: $value";
        }
        $upload = $call->body instanceof Upload ? $call->body : null;
        $curl = curl_init($this->baseUrl . $call->target);
        curl_setopt_array($curl, match (true) {
            $upload !== null => [
                CURLOPT_UPLOAD => true,
                CURLOPT_READFUNCTION => static fn (mixed ...$arguments) => $upload->read($arguments[2]),
            ],
            $call->body !== null => [CURLOPT_POSTFIELDS => $call->body],
            default => [CURLOPT_NOBODY => $call->method === 'HEAD'],
        } + [
            CURLOPT_CUSTOMREQUEST => $call->method,
            CURLOPT_HTTPHEADER => $headers,
            CURLOPT_USERAGENT => 'emberpod-php/' . Client::VERSION,
            CURLOPT_HTTP_VERSION => CURL_HTTP_VERSION_1_1,
            CURLOPT_SUPPRESS_CONNECT_HEADERS => true,
            CURLOPT_CONNECTTIMEOUT => 30,
            CURLOPT_TCP_KEEPALIVE => true,
            CURLOPT_SHARE => $this->connections,
            // When a reused connection breaks, curl sends the request again, whatever its method.
            CURLOPT_FRESH_CONNECT => !$call->isRepeatable(),
            CURLOPT_FORBID_REUSE => !$call->isRepeatable(),
        ]);

        return new Exchange($curl, $upload);
    }
}
