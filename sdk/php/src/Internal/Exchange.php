<?php

declare(strict_types=1);

namespace Emberpod\Internal;

use CurlHandle;
use CurlMultiHandle;
use Emberpod\Exception\ConnectionException;
use Generator;

/**
 * One request and its reply, which advance only while they are read. Dropping it ends them.
 *
 * @internal
 */
final class Exchange
{
    private readonly CurlMultiHandle $multi;
    /** @var array<string, string> */
    private array $headers = [];
    private bool $headIsWhole = false;
    private string $unread = '';
    private ?int $result = null;

    public function __construct(private readonly CurlHandle $curl, private readonly ?Upload $upload)
    {
        // A closure that held $this would keep the connection open until cycles are collected.
        [$headers, $headIsWhole, $unread] = [[], false, ''];
        $this->headers = &$headers;
        $this->headIsWhole = &$headIsWhole;
        $this->unread = &$unread;
        curl_setopt_array($curl, [
            CURLOPT_HEADERFUNCTION => static function (CurlHandle $curl, string $line) use (&$headers, &$headIsWhole) {
                [$name, $value] = explode(':', $line, 2) + [1 => ''];
                $headers[strtolower($name)] = trim($value);
                $headIsWhole = $headIsWhole || (trim($line) === '' && curl_getinfo($curl, CURLINFO_HTTP_CODE) >= 200);

                return strlen($line);
            },
            CURLOPT_WRITEFUNCTION => static function (CurlHandle $_, string $piece) use (&$unread): int {
                $unread .= $piece;

                return strlen($piece);
            },
        ]);
        $this->multi = curl_multi_init();
        curl_multi_add_handle($this->multi, $curl);
    }

    public function __destruct()
    {
        curl_multi_remove_handle($this->multi, $this->curl);
    }

    /** Waits for the reply's head. */
    public function status(): int
    {
        while (!$this->headIsWhole && $this->result === null) {
            $this->advance();
        }

        return $this->headIsWhole ? curl_getinfo($this->curl, CURLINFO_HTTP_CODE) : throw $this->failure();
    }

    public function header(string $lowercaseName): ?string
    {
        return $this->headers[$lowercaseName] ?? null;
    }

    public function couldNotConnect(): bool
    {
        return $this->result !== null && curl_getinfo($this->curl, CURLINFO_PRETRANSFER_TIME_T) === 0
            && curl_getinfo($this->curl, CURLINFO_REQUEST_SIZE) === 0;
    }

    /** @return Generator<int, string> */
    public function pieces(): Generator
    {
        while ($this->unread !== '' || $this->result === null) {
            if ($this->unread === '') {
                $this->advance();
                continue;
            }
            [$piece, $this->unread] = [$this->unread, ''];
            yield $piece;
        }
        if ($this->result !== CURLE_OK) {
            throw $this->failure();
        }
    }

    public function body(): string
    {
        return implode(iterator_to_array($this->pieces(), false));
    }

    private function advance(): void
    {
        curl_multi_select($this->multi);
        if (($code = curl_multi_exec($this->multi, $running)) !== CURLM_OK) {
            throw new ConnectionException('Curl failed: ' . curl_multi_strerror($code));
        }
        if ($this->upload?->failure) {
            throw $this->upload->failure;
        }
        if (!$running) {
            $this->result = curl_multi_info_read($this->multi)['result'];
        }
    }

    private function failure(): ConnectionException
    {
        $cause = curl_error($this->curl) ?: "it ended before the reply's head";

        return new ConnectionException("The connection to Emberpod failed: $cause");
    }
}
