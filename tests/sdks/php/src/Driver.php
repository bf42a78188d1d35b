<?php

declare(strict_types=1);

namespace Driver;

use Emberpod\Client;
use Emberpod\Exception\EmberpodException;
use Emberpod\Model\Output;
use Emberpod\Sandbox;
use Generator;
use LengthException;
use RuntimeException;

/** Turns each line of JSON into one call of the SDK. See ../../README.md. */
final class Driver
{
    private const TYPES = ['Sandbox' => 'SandboxInfo', 'ExecResult' => 'Result', 'ReplSession' => 'Session'];
    private const RENAMED = ['cwd' => 'workingDir', 'timeout_seconds' => 'timeout'];

    private ?Client $client = null;
    /** @var array<string, Sandbox> */
    private array $sandboxes = [];

    public function serve(): void
    {
        set_error_handler(fn (int $_, string $warning) => exit("$warning\n"));
        while ($line = fgets(STDIN)) {
            ['call' => $name, 'args' => $args] = json_decode($line, true);
            echo json_encode($this->answer($name, $args), JSON_THROW_ON_ERROR), "\n";
        }
    }

    private function answer(string $name, array $args): array
    {
        try {
            return ['value' => $this->call($name, $args)];
        } catch (EmberpodException $e) {
            $kind = preg_replace(['/.*\\\\|Exception$/', '/\B[A-Z]/'], ['', '_$0'], $e::class);

            return ['error' => [
                'kind' => strtolower($kind), 'status' => $e->status, 'code' => $e->errorCode,
                'message' => (string) $e, 'request_id' => $e->requestId, 'details' => $e->details,
            ]];
        } catch (RuntimeException $e) {
            return ['error' => ['kind' => 'other', 'message' => $e->getMessage()]];
        }
    }

    private function call(string $name, array $args): mixed
    {
        $client = $this->client;
        $box = $this->sandboxes[$args['sandbox'] ?? ''] ?? null;
        $take = $args['take'] ?? null;
        $id = $args['process'] ?? $args['session'] ?? $args['checkpoint'] ?? $args['artifact'] ?? null;
        $named = self::named($args);

        return match ($name) {
            'connect' => (bool) $this->client = new Client(...$named),
            'request' => $client->request(...$named),
            'create' => $this->keep($client->sandboxes->create(...$named))->initialInfo,
            'scoped' => $this->scoped(),
            'get' => $this->keep($client->sandboxes->get($args['sandbox']))->initialInfo,
            'list' => self::pluck($client->sandboxes->list(...$named), 'id', $take),
            'pause', 'resume', 'extend', 'stop', 'run' => $box->$name(...$named),
            'fork' => array_column(array_map($this->keep(...), $box->fork(...$named)), 'id'),
            'stream' => self::gather($box->stream(...$named), $take),

            'process.start' => $box->processes->start(...$named),
            'process.get' => $box->processes->get($id),
            'process.kill' => $box->processes->kill($id),
            'process.list' => self::pluck($box->processes->list(...$named), 'id'),
            'process.stdin' => $box->processes->writeStdin($id, $args['text'], $args['close']),
            'process.signal' => $box->processes->signal($id, ...$named),
            'process.stream' => self::gather($box->processes->stream($id), $take),
            'process.logs' => $box->processes->logs($id),

            'file.write' => $box->files->write($args['path'], base64_decode($args['content'])),
            'file.read' => base64_encode($box->files->read(...$named)),
            'file.upload' => $box->files->upload($args['path'], fopen($args['local'], 'rb')),
            'file.upload_failing' => $box->files->upload($args['path'], FailingSource::open()),
            'file.download' => $box->files->download($args['path'], fopen($args['local'], 'wb')),
            'file.list' => self::pluck($box->files->list(...$named), 'name'),
            'file.stat' => $box->files->stat(...$named),
            'file.mkdir' => $box->files->mkdir(...$named),
            'file.delete' => $box->files->delete(...$named),
            'file.move' => $box->files->move(...$named),

            'repl.run' => $id ? $box->repl->runIn($id, ...$named) : $box->repl->run(...$named),
            'repl.create' => $box->repl->createSession(...$named),
            'repl.delete' => $box->repl->deleteSession($id),

            'computer.screen' => $box->computer->screen(),
            'computer.screenshot' => $box->computer->screenshot(...$named),
            'computer.click' => $box->computer->click(...$named),
            'computer.type' => $box->computer->type(...$named),
            'computer.press' => $box->computer->press($args['key']),

            'checkpoint.create' => $box->checkpoint(...$named),
            'checkpoint.restore' => $box->restore($id),
            'checkpoint.get' => $client->checkpoints->get($id),
            'checkpoint.delete' => $client->checkpoints->delete($id),
            'checkpoint.list' => self::pluck($client->checkpoints->list(...$named), 'id'),

            'artifact.upload' => $box->uploadArtifact(...$named),
            'artifact.list' => self::pluck($client->artifacts->list(...$named), 'id'),
            'artifact.get' => $client->artifacts->get($id),
            'artifact.url' => $client->artifacts->url($id),
            'artifact.delete' => $client->artifacts->delete($id),
            'artifact.download' => $client->artifacts->download($id, fopen($args['local'], 'wb')),

            'secret.create' => $client->secrets->create(...$named),
            'secret.update' => $client->secrets->update(...$named),
            'secret.list' => self::pluck($client->secrets->list(...$named), 'name'),
            'secret.delete' => $client->secrets->delete(...$named),
            'secret.inject' => $box->injectSecrets(...$named),

            'decode' => ('Emberpod\Model\\' . strtr($args['type'], self::TYPES))::fromArray($args['value']),
            'describe' => print_r([$client, $box], true) . var_export([$client, $box], true),
            'options' => Options::sendAll($client, $box),
        };
    }

    /** The arguments that are no id, by the SDK's names for them. */
    private static function named(array $args): array
    {
        $named = [];
        unset($args['sandbox'], $args['process'], $args['session'], $args['take']);
        foreach ($args as $key => $value) {
            $named[self::RENAMED[$key] ?? lcfirst(str_replace('_', '', ucwords($key, '_')))] = $value;
        }

        return $named;
    }

    private function keep(Sandbox $sandbox): Sandbox
    {
        return $this->sandboxes[$sandbox->id] = $sandbox;
    }

    private function scoped(): string
    {
        try {
            return $this->client->sandboxes->create()->use(fn (Sandbox $box) => throw new LengthException($box->id));
        } catch (LengthException $e) {
            return $e->getMessage();
        }
    }

    private static function pluck(Generator $items, string $property, ?int $take = null): array
    {
        $found = [];
        foreach ($items as $index => $item) {
            $found[$index] = $item->$property;
            if (count($found) === $take) {
                break;
            }
        }

        return $found;
    }

    private static function gather(Generator $events, ?int $take): array
    {
        $all = ['stdout' => '', 'stderr' => '', 'exit_code' => null];
        foreach ($events as $index => $event) {
            if ($event instanceof Output) {
                $all[$event->stream] .= $event->data;
            } else {
                $all['exit_code'] = $event->exitCode;
            }
            if ($index + 1 === $take) {
                break;
            }
        }

        return $all;
    }
}
