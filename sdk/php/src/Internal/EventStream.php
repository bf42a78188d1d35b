<?php

declare(strict_types=1);

namespace Emberpod\Internal;

use Emberpod\Exception\ConnectionException;
use Emberpod\Model\Output;
use Emberpod\Model\Termination;
use Generator;

/**
 * A command's server-sent events, over as many connections as they take.
 *
 * @internal
 */
final class EventStream
{
    public function __construct(private readonly Transport $transport, private readonly Call $call)
    {
    }

    /** @return Generator<int, Output|Termination> */
    public function events(): Generator
    {
        $retries = $this->transport->newRetries();
        while (true) {
            $reply = $this->transport->open($this->call, $retries);
            $this->remember('X-Execution-ID', $reply->header('x-execution-id'));
            try {
                foreach ($this->messages($reply) as $message) {
                    $retries->progress(); // A heartbeat counts, since a command may be quiet for hours.
                    $this->remember('Last-Event-ID', $message['id'] ?? null);
                    if ($event = $this->decode($message['data'] ?? '{}')) {
                        yield $event;
                    }
                    if ($event instanceof Termination) {
                        return;
                    }
                }
                $failure = new ConnectionException('The stream ended before the command did');
            } catch (ConnectionException $cut) {
                $failure = $cut;
            }
            $retries->wait($failure);
        }
    }

    private function remember(string $header, ?string $value): void
    {
        if ($value !== null) {
            $this->call->headers[$header] = trim($value);
        }
    }

    /** @return Generator<int, array<string, string>> The fields of each whole event. */
    private function messages(Exchange $reply): Generator
    {
        [$unfinished, $fields] = ['', []];
        foreach ($reply->pieces() as $piece) {
            $lines = explode("\n", $unfinished . $piece);
            $unfinished = array_pop($lines);
            foreach ($lines as $line) {
                if ($line === '' || $line === "\r") {
                    yield $fields;
                    $fields = [];
                    continue;
                }
                [$name, $value] = explode(':', $line, 2) + [1 => ''];
                $fields[$name] = ($fields[$name] ?? '') . $value;
            }
        }
    }

    private function decode(string $data): Output|Termination|null
    {
        $event = Wire::decode($data);

        return match ($event['type'] ?? null) {
            'stdout', 'stderr' => Output::fromArray($event),
            'exit' => Termination::fromArray($event),
            'error' => throw Failure::inStream($event),
            default => null,
        };
    }
}
