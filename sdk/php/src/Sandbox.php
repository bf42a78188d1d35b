<?php

declare(strict_types=1);

namespace Emberpod;

use Emberpod\Exception\EmberpodException;
use Emberpod\Exception\NotFoundException;
use Emberpod\Internal\Call;
use Emberpod\Internal\EventStream;
use Emberpod\Internal\Transport;
use Emberpod\Internal\Wire;
use Emberpod\Model\Artifact;
use Emberpod\Model\Checkpoint;
use Emberpod\Model\Output;
use Emberpod\Model\Result;
use Emberpod\Model\SandboxInfo;
use Emberpod\Model\Termination;
use Generator;

/** A handle on one sandbox, which lives until it is stopped or expires. */
final readonly class Sandbox
{
    public string $id;
    public Processes $processes;
    public Files $files;
    public Repl $repl;
    public Computer $computer;
    private string $path;

    /**
     * @internal
     * @param SandboxInfo $initialInfo How it was when the handle was made.
     */
    public function __construct(private Transport $transport, public SandboxInfo $initialInfo)
    {
        $this->id = $initialInfo->id;
        $this->path = '/sandbox' . Wire::segment($this->id);
        $this->processes = new Processes($transport, "$this->path/processes");
        $this->files = new Files($transport, "$this->path/files");
        $this->repl = new Repl($transport, "$this->path/repl");
        $this->computer = new Computer($transport, $this->path);
    }

    /**
     * Gives the sandbox to $work, and then stops it. A failure to stop it does not hide $work's exception.
     *
     * @template T
     * @param callable(Sandbox): T $work
     * @return T
     */
    public function use(callable $work): mixed
    {
        $succeeded = false;
        try {
            $value = $work($this);
            $succeeded = true;

            return $value;
        } finally {
            try {
                $this->stop();
            } catch (EmberpodException $failure) {
                if ($succeeded && !$failure instanceof NotFoundException) {
                    throw $failure;
                }
            }
        }
    }

    /** Asks the server how it is now. */
    public function info(): SandboxInfo
    {
        return SandboxInfo::fromArray($this->transport->fetch(new Call('GET', $this->path)));
    }

    /**
     * Runs a command and waits for it. An exit code other than 0 throws nothing.
     *
     * @param string|list<string> $command A script for bash, or a program and its exact arguments.
     * @param ?array<string, string> $env
     * @param ?float $timeout When the server kills it. By default, after 10 minutes.
     */
    public function run(
        string|array $command,
        ?string $workingDir = null,
        ?array $env = null,
        ?string $stdin = null,
        ?float $timeout = null,
    ): Result {
        $fields = self::execution($command, $workingDir, $env, $stdin, $timeout);

        return Result::fromArray($this->postOnce('/execute', $fields));
    }

    /**
     * Like run(), but yields the output as it is written, and then the termination.
     * The command starts with the iteration, and runs on if you leave that early.
     *
     * @param string|list<string> $command
     * @param ?array<string, string> $env
     * @return Generator<int, Output|Termination>
     */
    public function stream(
        string|array $command,
        ?string $workingDir = null,
        ?array $env = null,
        ?string $stdin = null,
        ?float $timeout = null,
    ): Generator {
        $fields = self::execution($command, $workingDir, $env, $stdin, $timeout) + ['stream' => true];

        return (new EventStream($this->transport, Call::json("$this->path/execute", $fields)->idempotent()))->events();
    }

    /** Lengthens its lifetime, up to the plan's longest. */
    public function extend(float $seconds): SandboxInfo
    {
        return SandboxInfo::fromArray($this->postOnce('/extend', ['additional_seconds' => Wire::seconds($seconds)]));
    }

    /** Saves its files and ends its processes, until resume(). */
    public function pause(): SandboxInfo
    {
        return SandboxInfo::fromArray($this->postOnce('/pause', []));
    }

    /** @param ?float $timeout The new lifetime. By default, the one that it was created with. */
    public function resume(?float $timeout = null): SandboxInfo
    {
        return SandboxInfo::fromArray($this->postOnce('/resume', ['timeout_seconds' => Wire::seconds($timeout)]));
    }

    /**
     * Makes new sandboxes with its files.
     *
     * @param ?array<string, string> $metadata Replaces the parent's.
     * @return list<Sandbox>
     */
    public function fork(?int $count = null, ?array $metadata = null, ?float $timeout = null): array
    {
        $reply = $this->postOnce('/fork', [
            'count' => $count,
            'metadata' => Wire::object($metadata),
            'timeout_seconds' => Wire::seconds($timeout),
        ]);

        return array_map(
            fn (array $info): self => new self($this->transport, SandboxInfo::fromArray($info)),
            $reply['sandboxes'],
        );
    }

    /**
     * Saves its files and, with $includeEnv, its variables.
     *
     * @param ?array<string, string> $metadata
     * @param ?list<string> $includePaths Instead of /workspace, /home/user and the writable paths.
     * @param ?list<string> $excludePaths Paths or globs, such as "node_modules".
     */
    public function checkpoint(
        string $name,
        ?string $description = null,
        ?array $metadata = null,
        ?array $includePaths = null,
        ?array $excludePaths = null,
        ?bool $includeEnv = null,
    ): Checkpoint {
        return Checkpoint::fromArray($this->postOnce('/checkpoints', [
            'name' => $name,
            'description' => $description,
            'metadata' => Wire::object($metadata),
            'include_paths' => Wire::list($includePaths),
            'exclude_paths' => Wire::list($excludePaths),
            'include_env' => $includeEnv,
        ]));
    }

    /**
     * Writes a checkpoint's files into it.
     *
     * @param ?bool $exact Also delete the files that the checkpoint lacks.
     */
    public function restore(
        string $checkpointId,
        ?bool $exact = null,
        ?bool $overwrite = null,
        ?bool $restoreEnv = null,
    ): void {
        $this->transport->fetch(Call::json("$this->path/checkpoints/restore", [
            'checkpoint_id' => $checkpointId,
            'exact' => $exact,
            'overwrite' => $overwrite,
            'restore_env' => $restoreEnv,
        ]));
    }

    /**
     * Keeps one of its files as an artifact.
     *
     * @param ?array<string, string> $metadata
     */
    public function uploadArtifact(
        string $path,
        ?string $contentType = null,
        ?array $metadata = null,
        ?float $expiresIn = null,
    ): Artifact {
        return Artifact::fromArray($this->postOnce('/artifacts/upload', [
            'path' => $path,
            'content_type' => $contentType,
            'metadata' => Wire::object($metadata),
            'expires_in' => Wire::seconds($expiresIn),
        ]));
    }

    /**
     * Gives these secrets to its later commands or, with $all, every one that it may have.
     *
     * @param ?list<string> $names
     * @return list<string> Their names.
     */
    public function injectSecrets(?array $names = null, ?bool $all = null): array
    {
        $call = Call::json("$this->path/secrets/inject", ['secrets' => Wire::list($names), 'all' => $all]);

        return $this->transport->fetch($call)['injected'];
    }

    /** Ends it, and discards its files. */
    public function stop(): void
    {
        $this->transport->fetch((new Call('DELETE', $this->path))->idempotent());
    }

    /**
     * @param array<string, mixed> $fields
     * @return array<string, mixed>
     */
    private function postOnce(string $route, array $fields): array
    {
        return $this->transport->fetch(Call::json($this->path . $route, $fields)->idempotent());
    }

    /**
     * @param string|list<string> $command
     * @param ?array<string, string> $env
     * @return array<string, mixed>
     */
    private static function execution(
        string|array $command,
        ?string $workingDir,
        ?array $env,
        ?string $stdin,
        ?float $timeout,
    ): array {
        return [
            'command' => Wire::list($command),
            'working_dir' => $workingDir,
            'env' => Wire::object($env),
            'stdin_base64' => $stdin === null ? null : base64_encode($stdin),
            'timeout' => Wire::milliseconds($timeout),
        ];
    }
}
