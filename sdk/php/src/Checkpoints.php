<?php

declare(strict_types=1);

namespace Emberpod;

use Emberpod\Internal\Call;
use Emberpod\Internal\Transport;
use Emberpod\Internal\Wire;
use Emberpod\Model\Checkpoint;
use Generator;

/** The organization's saved file trees. Sandbox::checkpoint() makes one. */
final readonly class Checkpoints
{
    /** @internal */
    public function __construct(private Transport $transport)
    {
    }

    /** @return Generator<int, Checkpoint> Newest first. */
    public function list(?string $sandboxId = null, ?int $pageSize = null): Generator
    {
        $query = ['sandbox_id' => $sandboxId, 'limit' => $pageSize];

        return $this->transport->pages('/checkpoints', 'checkpoints', Checkpoint::fromArray(...), $query);
    }

    /** Describes a checkpoint. */
    public function get(string $id): Checkpoint
    {
        return Checkpoint::fromArray($this->transport->fetch(new Call('GET', '/checkpoints' . Wire::segment($id))));
    }

    /** Removes a checkpoint. */
    public function delete(string $id): void
    {
        $this->transport->fetch(new Call('DELETE', '/checkpoints' . Wire::segment($id)));
    }
}
