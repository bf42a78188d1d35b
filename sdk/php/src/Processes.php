<?php

declare(strict_types=1);

namespace Emberpod;

use Emberpod\Internal\Call;
use Emberpod\Internal\EventStream;
use Emberpod\Internal\Transport;
use Emberpod\Internal\Wire;
use Emberpod\Model\Logs;
use Emberpod\Model\Output;
use Emberpod\Model\Process;
use Emberpod\Model\Termination;
use Generator;

/** A sandbox's commands, running or ended. */
final readonly class Processes
{
    /** @internal */
    public function __construct(private Transport $transport, private string $path)
    {
    }

    /**
     * Runs a command in the background.
     *
     * @param string|list<string> $command A script for bash, or a program and its exact arguments.
     * @param ?array<string, string> $env
     * @param ?bool $stdinOpen Keep its input open for writeStdin().
     * @param ?array{cols?: int, rows?: int} $pty A terminal to run it on.
     * @param ?float $timeout When the server kills it. By default, never.
     */
    public function start(
        string|array $command,
        ?string $name = null,
        ?string $workingDir = null,
        ?array $env = null,
        ?bool $stdinOpen = null,
        ?array $pty = null,
        ?float $timeout = null,
    ): Process {
        return $this->fetch(Call::json($this->path, [
            'command' => Wire::list($command),
            'name' => $name,
            'working_dir' => $workingDir,
            'env' => Wire::object($env),
            'stdin_open' => $stdinOpen,
            'pty' => Wire::object($pty),
            'timeout_seconds' => Wire::seconds($timeout),
        ])->idempotent());
    }

    /** A process as it is now. */
    public function get(string $id): Process
    {
        return $this->fetch(new Call('GET', $this->route($id)));
    }

    /** @return Generator<int, Process> Newest first. */
    public function list(
        ?string $status = null,
        ?string $name = null,
        ?bool $background = null,
        ?int $pageSize = null,
    ): Generator {
        $query = ['status' => $status, 'name' => $name, 'background' => $background, 'limit' => $pageSize];

        return $this->transport->pages($this->path, 'processes', Process::fromArray(...), $query);
    }

    /**
     * What a process has written, without waiting for more.
     *
     * @param 'stdout'|'stderr'|null $stream
     * @param ?int $limit In bytes, as is $offset. By default, 4 MiB.
     */
    public function logs(string $id, ?string $stream = null, ?int $offset = null, ?int $limit = null): Logs
    {
        $query = ['stream' => $stream, 'offset' => $offset, 'limit' => $limit];

        return Logs::fromArray($this->transport->fetch(new Call('GET', $this->route($id, '/logs'), $query)));
    }

    /** @return Generator<int, Output|Termination> Its output from the start, and then its termination. */
    public function stream(string $id): Generator
    {
        return (new EventStream($this->transport, new Call('GET', $this->route($id, '/stream'))))->events();
    }

    /**
     * Writes to a process's input, and returns once all of it is in the pipe.
     *
     * @param ?bool $close Give it an end of file afterwards.
     */
    public function writeStdin(string $id, string $data = '', ?bool $close = null): Process
    {
        return $this->fetch(Call::bytes('POST', $this->route($id, '/stdin'), ['close' => $close], $data));
    }

    /** Sends a signal, such as "TERM", to a process's group. It does not wait for the effect. */
    public function signal(string $id, string|int $signal): Process
    {
        return $this->fetch(Call::json($this->route($id, '/signal'), ['signal' => $signal]));
    }

    /** Kills a process and its descendants, and returns when they are gone. */
    public function kill(string $id): Process
    {
        return $this->fetch(new Call('DELETE', $this->route($id)));
    }

    private function route(string $id, string $rest = ''): string
    {
        return $this->path . Wire::segment($id) . $rest;
    }

    private function fetch(Call $call): Process
    {
        return Process::fromArray($this->transport->fetch($call));
    }
}
