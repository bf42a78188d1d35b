<?php

declare(strict_types=1);

namespace Emberpod;

use Emberpod\Internal\Call;
use Emberpod\Internal\Transport;
use Emberpod\Internal\Wire;
use Emberpod\Model\CellResult;
use Emberpod\Model\Session;

/** Runs cells of code in Jupyter kernels, which keep their state from one cell to the next. */
final readonly class Repl
{
    /** @internal */
    public function __construct(private Transport $transport, private string $path)
    {
    }

    /**
     * Runs a cell in a language's default session. An exception in the cell throws nothing.
     *
     * @param ?string $language By default, Python.
     * @param ?array<string, string> $env Variables for this cell alone.
     * @param ?float $timeout When the cell is interrupted. By default, after 10 minutes.
     */
    public function run(string $code, ?string $language = null, ?array $env = null, ?float $timeout = null): CellResult
    {
        return $this->execute($this->path, $code, $language, $env, $timeout);
    }

    /**
     * Starts a kernel with a state of its own.
     *
     * @param ?array<string, string> $env
     */
    public function createSession(?string $language = null, ?string $workingDir = null, ?array $env = null): Session
    {
        $fields = ['language' => $language, 'cwd' => $workingDir, 'env' => Wire::object($env)];

        return Session::fromArray($this->transport->fetch(Call::json("$this->path/sessions", $fields)->idempotent()));
    }

    /**
     * Like run(), in a session of createSession().
     *
     * @param ?array<string, string> $env
     */
    public function runIn(string $sessionId, string $code, ?array $env = null, ?float $timeout = null): CellResult
    {
        return $this->execute("$this->path/sessions" . Wire::segment($sessionId), $code, null, $env, $timeout);
    }

    /** Kills a session's kernel. */
    public function deleteSession(string $sessionId): void
    {
        $this->transport->fetch(new Call('DELETE', "$this->path/sessions" . Wire::segment($sessionId)));
    }

    /** @param ?array<string, string> $env */
    private function execute(string $path, string $code, ?string $language, ?array $env, ?float $timeout): CellResult
    {
        return CellResult::fromArray($this->transport->fetch(Call::json("$path/execute", [
            'code' => $code,
            'language' => $language,
            'env' => Wire::object($env),
            'timeout' => Wire::milliseconds($timeout),
        ])->idempotent()));
    }
}
