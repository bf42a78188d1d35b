# What the driver's call `options` sends: every option that the scenario leaves out. <box> is its sandbox.

- POST /sandbox/create:
    {image: i, template: t, checkpoint_id: c, cpus: 0.5, memory: 1Gi, ephemeral_storage: 2Gi, isolation: gvisor,
     gpu: {count: 1, type: T}, writable_paths: [/w], env: {A: b}, metadata: {k: v}, private: true,
     egress: {default: deny, allow: [a.test], deny: [b.test]}, timeout_seconds: 60, idle_timeout_seconds: 2,
     on_expiry: pause, queue: true, queue_timeout_seconds: 3}
- GET /sandboxes: {status: paused}
- POST <box>/resume: {timeout_seconds: 60}
- POST <box>/fork: {count: 2, metadata: {k: v}, timeout_seconds: 60}
- POST <box>/processes: {command: c, name: "n", working_dir: /d, env: {A: b}, pty: {cols: 100, rows: 30}, timeout_seconds: 60}
- GET <box>/processes: {status: running, name: "n", background: "false"}
- GET <box>/processes/p/logs: {stream: stderr, offset: "1", limit: "2"}
- PUT <box>/files/upload: {path: f, mode: "0755"}
- GET <box>/files/list: {path: d, recursive: "true", depth: "2"}
- POST <box>/files/move: {source: a, destination: b, overwrite: false}
- POST <box>/repl/execute: {code: "1", language: js, env: {A: b}, timeout: 60000}
- POST <box>/repl/sessions: {cwd: /d, env: {A: b}}
- POST <box>/screenshot: {region: {x: 1, "y": 2, width: 3, height: 4}, format: jpeg, quality: 50}
- POST <box>/mouse: {action: drag, x: 1, "y": 2, to_x: 0, to_y: 4, button: right, modifiers: ctrl}
- POST <box>/mouse: {action: scroll, direction: up, amount: 5}
- POST <box>/keyboard: {action: type, text: t, delay_ms: 20}
- POST <box>/checkpoints: {name: "n", description: d, metadata: {k: v}, include_paths: [a], exclude_paths: [b], include_env: true}
- POST <box>/checkpoints/restore: {checkpoint_id: c, exact: true, overwrite: false, restore_env: true}
- GET /checkpoints: {sandbox_id: s}
- POST <box>/artifacts/upload: {path: f, content_type: a/b, metadata: {k: v}, expires_in: 60}
- GET /artifacts: {sandbox_id: s, metadata.k: v}
- GET /artifacts/a/url: {expires_in: "7200"}
- POST /secrets: {name: "N", value: v, hosts: [a.test], allowed_sandbox_patterns: [s*], expires_at: "2030-01-02T03:04:05Z"}
- PUT /secrets/N: {value: v, scope: manual, hosts: [], expires_at: ""}
- POST <box>/secrets/inject: {all: true}
