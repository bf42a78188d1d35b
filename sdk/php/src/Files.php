<?php

declare(strict_types=1);

namespace Emberpod;

use Emberpod\Internal\Call;
use Emberpod\Internal\Download;
use Emberpod\Internal\Transport;
use Emberpod\Internal\Upload;
use Emberpod\Model\Entry;
use Generator;

/** A sandbox's files. A relative path starts at /workspace. */
final readonly class Files
{
    /** @internal */
    public function __construct(private Transport $transport, private string $route)
    {
    }

    /**
     * Replaces a file atomically, and makes its parent directories.
     *
     * @param ?int $mode Such as 0o755. By default a file keeps its own, and a new one gets 0o644.
     */
    public function write(string $path, string $content, ?int $mode = null): void
    {
        $this->put($path, $content, $mode);
    }

    /**
     * Like write(), for the rest of a blocking stream, in constant memory. If that fails, the old file stays.
     *
     * @param resource $source
     */
    public function upload(string $path, mixed $source, ?int $mode = null): void
    {
        $this->put($path, new Upload($source), $mode);
    }

    /** A file's exact bytes. */
    public function read(string $path): string
    {
        return implode(iterator_to_array($this->open($path)->pieces(), false));
    }

    /**
     * Writes a file to a stream, in constant memory. It returns only after the whole file.
     *
     * @param resource $destination
     * @return int The number of bytes.
     */
    public function download(string $path, mixed $destination): int
    {
        return $this->open($path)->writeTo($destination);
    }

    /**
     * @param ?bool $recursive List the whole tree, or with $depth that many levels.
     * @return Generator<int, Entry> What is in a directory, sorted by name.
     */
    public function list(
        ?string $path = null,
        ?bool $recursive = null,
        ?int $depth = null,
        ?int $pageSize = null,
    ): Generator {
        $query = ['path' => $path, 'recursive' => $recursive, 'depth' => $depth, 'limit' => $pageSize];

        return $this->transport->pages("$this->route/list", 'files', Entry::fromArray(...), $query);
    }

    /** Describes a file. */
    public function stat(string $path): Entry
    {
        return Entry::fromArray($this->transport->fetch(new Call('GET', "$this->route/stat", ['path' => $path])));
    }

    /** Makes a directory and its parents, unless they exist. */
    public function mkdir(string $path): void
    {
        $this->transport->fetch(Call::json("$this->route/mkdir", ['path' => $path]));
    }

    /** @param string $destination The new name itself. */
    public function move(string $source, string $destination, ?bool $overwrite = null): void
    {
        $fields = ['source' => $source, 'destination' => $destination, 'overwrite' => $overwrite];
        $this->transport->fetch(Call::json("$this->route/move", $fields));
    }

    /** @param ?bool $recursive Also delete what is in a directory. */
    public function delete(string $path, ?bool $recursive = null): void
    {
        $this->transport->fetch(new Call('DELETE', $this->route, ['path' => $path, 'recursive' => $recursive]));
    }

    private function put(string $path, string|Upload $content, ?int $mode): void
    {
        $query = ['path' => $path, 'mode' => $mode === null ? null : sprintf('%04o', $mode)];
        $this->transport->fetch(Call::bytes('PUT', "$this->route/upload", $query, $content));
    }

    private function open(string $path): Download
    {
        return new Download($this->transport, new Call('GET', "$this->route/download", ['path' => $path]));
    }
}
