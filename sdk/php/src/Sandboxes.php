<?php

declare(strict_types=1);

namespace Emberpod;

use Emberpod\Exception\ConflictException;
use Emberpod\Exception\EmberpodException;
use Emberpod\Exception\NotFoundException;
use Emberpod\Internal\Call;
use Emberpod\Internal\Failure;
use Emberpod\Internal\Transport;
use Emberpod\Internal\Wire;
use Emberpod\Model\SandboxInfo;
use Generator;

/** Creates and finds sandboxes. */
final readonly class Sandboxes
{
    /** @internal */
    public function __construct(private Transport $transport)
    {
    }

    /**
     * Creates a running sandbox. If the server queues the request, this waits for its turn.
     *
     * @param ?string $memory Such as "512Mi", as is $ephemeralStorage.
     * @param ?array{count: int, type?: string} $gpu
     * @param ?list<string> $writablePaths Directories of the image, of which it gets writable copies.
     * @param ?array<string, string> $env Variables for every command.
     * @param ?array<string, string> $metadata Strings to list it by.
     * @param ?array{default?: 'allow'|'deny', allow?: list<string>, deny?: list<string>} $egress
     * @param ?float $timeout Its lifetime.
     * @param 'stop'|'pause'|null $onExpiry
     * @param ?bool $queue Wait for room, for up to $queueTimeout, rather than fail.
     */
    public function create(
        ?string $image = null,
        ?string $template = null,
        ?string $checkpointId = null,
        ?float $cpus = null,
        ?string $memory = null,
        ?string $ephemeralStorage = null,
        ?string $isolation = null,
        ?array $gpu = null,
        ?array $writablePaths = null,
        ?array $env = null,
        ?array $metadata = null,
        ?bool $private = null,
        ?array $egress = null,
        ?float $timeout = null,
        ?float $idleTimeout = null,
        ?string $onExpiry = null,
        ?bool $queue = null,
        ?float $queueTimeout = null,
    ): Sandbox {
        $reply = $this->transport->fetch(Call::json('/sandbox/create', [
            'image' => $image,
            'template' => $template,
            'checkpoint_id' => $checkpointId,
            'cpus' => $cpus,
            'memory' => $memory,
            'ephemeral_storage' => $ephemeralStorage,
            'isolation' => $isolation,
            'gpu' => $gpu,
            'writable_paths' => Wire::list($writablePaths),
            'env' => Wire::object($env),
            'metadata' => Wire::object($metadata),
            'private' => $private,
            'egress' => Wire::object($egress),
            'timeout_seconds' => Wire::seconds($timeout),
            'idle_timeout_seconds' => Wire::seconds($idleTimeout),
            'on_expiry' => $onExpiry,
            'queue' => $queue,
            'queue_timeout_seconds' => Wire::seconds($queueTimeout),
        ])->idempotent());

        return $reply['status'] === 'queued' ? $this->await($reply['request_id']) : $this->handle($reply);
    }

    /** @throws NotFoundException If it has ended. */
    public function get(string $id): Sandbox
    {
        return $this->handle($this->transport->fetch(new Call('GET', '/sandbox' . Wire::segment($id))));
    }

    /**
     * @param 'creating'|'running'|'paused'|null $status Paused sandboxes are listed only if asked for.
     * @param ?array<string, string> $metadata Must all match.
     * @return Generator<int, Sandbox>
     */
    public function list(?string $status = null, ?array $metadata = null, ?int $pageSize = null): Generator
    {
        $query = ['status' => $status, 'metadata' => $metadata, 'limit' => $pageSize];

        return $this->transport->pages('/sandboxes', 'sandboxes', $this->handle(...), $query);
    }

    /** @param array<string, mixed> $info */
    private function handle(array $info): Sandbox
    {
        return new Sandbox($this->transport, SandboxInfo::fromArray($info));
    }

    private function await(string $requestId): Sandbox
    {
        $path = '/requests' . Wire::segment($requestId);
        $request = ['status' => 'queued'];
        $microseconds = 100_000;
        try {
            while ($request['status'] === 'queued') {
                usleep($microseconds);
                $microseconds = min(intdiv($microseconds * 3, 2), 2_000_000);
                $request = $this->transport->fetch(new Call('GET', $path));
            }
        } finally {
            if ($request['status'] === 'queued') {
                $this->withdraw($path);
            }
        }

        return $this->resultOf($request);
    }

    /** @param array<string, mixed> $request */
    private function resultOf(array $request): Sandbox
    {
        return $request['status'] === 'completed'
            ? $this->handle($request['response'])
            : throw Failure::reported($request['response_status'], $request['response']['error']);
    }

    private function withdraw(string $path): void
    {
        try {
            try {
                $this->transport->fetch(new Call('DELETE', $path));
            } catch (ConflictException) {
                $this->resultOf($this->transport->fetch(new Call('GET', $path)))->stop();
            }
        } catch (EmberpodException) {
            // The request, or its sandbox, will expire.
        }
    }
}
