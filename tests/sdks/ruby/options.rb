# frozen_string_literal: true

# Makes the requests of ../options.yaml, all of which are refused.
def send_every_option(client, box)
  env = { 'A' => 'b' }
  metadata = { k: 'v' }
  [
    lambda do
      client.sandboxes.create(
        image: 'i', template: 't', checkpoint_id: 'c', cpus: 0.5, memory: '1Gi', ephemeral_storage: '2Gi',
        isolation: :gvisor, gpu: { count: 1, type: 'T' }, writable_paths: ['/w'], env:, metadata:, private: true,
        egress: { default: :deny, allow: ['a.test'], deny: ['b.test'] }, timeout: 60, idle_timeout: 1.5,
        on_expiry: :pause, queue: true, queue_timeout: 3
      )
    end,
    -> { client.sandboxes.list(status: :paused, &:id) },
    -> { box.resume(timeout: 60) },
    -> { box.fork(count: 2, metadata:, timeout: 60) },
    -> { box.processes.start('c', name: 'n', working_dir: '/d', env:, pty: { cols: 100, rows: 30 }, timeout: 60) },
    -> { box.processes.list(status: :running, name: 'n', background: false).first },
    -> { box.processes.logs('p', stream: :stderr, offset: 1, limit: 2) },
    -> { box.files.write('f', '', mode: 0o755) },
    -> { box.files.list('d', recursive: true, depth: 2).first },
    -> { box.files.move('a', 'b', overwrite: false) },
    -> { box.repl.run('1', language: :js, env:, timeout: 60) },
    -> { box.repl.create_session(working_dir: '/d', env:) },
    -> { box.computer.screenshot(region: { x: 1, y: 2, width: 3, height: 4 }, format: :jpeg, quality: 50) },
    -> { box.computer.mouse(:drag, at: [1, 2], to: [0, 4], button: :right, modifiers: 'ctrl') },
    -> { box.computer.mouse(:scroll, direction: :up, amount: 5) },
    -> { box.computer.type('t', delay: 0.02) },
    -> { box.checkpoint('n', description: 'd', metadata:, include_paths: ['a'], exclude_paths: ['b'], include_env: true) },
    -> { box.restore('c', exact: true, overwrite: false, restore_env: true) },
    -> { client.checkpoints.list(sandbox_id: 's').first },
    -> { box.upload_artifact('f', content_type: 'a/b', metadata:, expires_in: 60) },
    -> { client.artifacts.list(sandbox_id: 's', metadata:).first },
    -> { client.artifacts.url('a', expires_in: 7200) },
    lambda do
      client.secrets.create('N', 'v', hosts: ['a.test'], allowed_sandbox_patterns: ['s*'],
                                      expires_at: Time.new(2030, 1, 2, 4, 4, 5, '+01:00'))
    end,
    -> { client.secrets.update('N', 'v', scope: :manual, hosts: [], expires_at: :never) },
    -> { box.inject_secrets(all: true) }
  ].each do |request|
    request.call
  rescue Emberpod::ValidationError
    next
  end
  nil
end
