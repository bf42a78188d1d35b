<?php

declare(strict_types=1);

namespace Driver;

use DateTimeImmutable;
use Emberpod\Client;
use Emberpod\Exception\ValidationException;
use Emberpod\Sandbox;

/** Makes the requests of ../../options.yaml, all of which are refused. */
final class Options
{
    public static function sendAll(Client $client, Sandbox $box): void
    {
        [$env, $tags, $expiry] = [['A' => 'b'], ['k' => 'v'], new DateTimeImmutable('2030-01-02T04:04:05+01:00')];
        $requests = [
            fn () => $client->sandboxes->create(
                image: 'i',
                template: 't',
                checkpointId: 'c',
                cpus: 0.5,
                memory: '1Gi',
                ephemeralStorage: '2Gi',
                isolation: 'gvisor',
                gpu: ['count' => 1, 'type' => 'T'],
                writablePaths: [3 => '/w'],
                env: $env,
                metadata: $tags,
                private: true,
                egress: ['default' => 'deny', 'allow' => ['a.test'], 'deny' => ['b.test']],
                timeout: 60,
                idleTimeout: 1.5,
                onExpiry: 'pause',
                queue: true,
                queueTimeout: 3,
            ),
            fn () => $client->sandboxes->list(status: 'paused')->current(),
            fn () => $box->resume(timeout: 60),
            fn () => $box->fork(2, $tags, timeout: 60),
            fn () => $box->processes->start('c', 'n', '/d', $env, pty: ['cols' => 100, 'rows' => 30], timeout: 60),
            fn () => $box->processes->list(status: 'running', name: 'n', background: false)->current(),
            fn () => $box->processes->logs('p', stream: 'stderr', offset: 1, limit: 2),
            fn () => $box->files->write('f', '', mode: 0o755),
            fn () => $box->files->list('d', recursive: true, depth: 2)->current(),
            fn () => $box->files->move('a', 'b', overwrite: false),
            fn () => $box->repl->run('1', language: 'js', env: $env, timeout: 60),
            fn () => $box->repl->createSession(workingDir: '/d', env: $env),
            fn () => $box->computer->screenshot(['x' => 1, 'y' => 2, 'width' => 3, 'height' => 4], null, 'jpeg', 50),
            fn () => $box->computer->mouse('drag', 1, 2, toX: 0, toY: 4, button: 'right', modifiers: 'ctrl'),
            fn () => $box->computer->mouse('scroll', direction: 'up', amount: 5),
            fn () => $box->computer->type('t', delay: 0.02),
            fn () => $box->checkpoint('n', 'd', $tags, includePaths: ['a'], excludePaths: ['b'], includeEnv: true),
            fn () => $box->restore('c', exact: true, overwrite: false, restoreEnv: true),
            fn () => $client->checkpoints->list(sandboxId: 's')->current(),
            fn () => $box->uploadArtifact('f', contentType: 'a/b', metadata: $tags, expiresIn: 60),
            fn () => $client->artifacts->list(sandboxId: 's', metadata: $tags)->current(),
            fn () => $client->artifacts->url('a', expiresIn: 7200),
            fn () => $client->secrets->create('N', 'v', null, ['a.test'], ['s*'], $expiry),
            fn () => $client->secrets->update('N', 'v', scope: 'manual', hosts: [], expiresAt: false),
            fn () => $box->injectSecrets(all: true),
        ];
        foreach ($requests as $request) {
            try {
                $request();
            } catch (ValidationException) {
                continue;
            }
        }
    }
}
