# frozen_string_literal: true

module Emberpod
  # A sandbox's GPUs.
  class GPU < Model
    plain :count, :type
  end

  # Why a pause failed.
  class PauseFailure < Model
    plain :code, :message
  end

  # One step of a start.
  class StartupPhase < Model
    plain :name
    field :duration, :milliseconds, from: :durationMs
  end

  # How long a sandbox took to start, and whether the warm pool served it.
  class StartupMetrics < Model
    flags :warm
    field :total, :milliseconds, from: :total_ms
    field :pod_creation, :milliseconds, from: :pod_creation_ms
    field :pod_ready, :milliseconds, from: :pod_ready_ms
    field :phases, [StartupPhase]
  end

  # What a sandbox may spend.
  class Budget < Model
    plain :max_cost_cents, :max_runtime_seconds, :on_exhausted, :exhausted_reason
    times :exhausted_at
  end

  # A sandbox at one moment. Its status is "creating", "running" or "paused".
  class SandboxInfo < Model
    field :id, from: :sandbox_id
    plain :status, :org_id, :session_id, :cpus, :memory, :ephemeral_storage, :isolation, :image, :resource_class,
          :metadata, :template, :writable_paths, :idle_timeout_seconds, :on_expiry, :pod_ip
    flags :private, :pausing
    times :created_at, :expires_at, :paused_at, :resumed_at
    field :gpu, GPU
    field :pause_error, PauseFailure
    field :startup_metrics, StartupMetrics
    field :budget, Budget
  end

  # What a command wrote, and how it ended. Its text has U+FFFD for bytes that are not UTF-8.
  #
  # The outcome is "exited", "signaled", "timed_out", "killed", "out_of_memory" or "unknown".
  class Result < Model
    plain :execution_id, :exit_code, :outcome, :stdout, :stderr
    flags :truncated
    field :duration, :milliseconds, from: :duration_ms

    def success? = exit_code.zero?
  end

  # A piece of a command's output, whose text is +data+, or, last of all, its exit.
  class Event < Model
    plain :type, :data, :outcome
    field :exit_code, from: :code
    field :duration, :milliseconds, from: :duration_ms
    flags :truncated

    def stdout? = type == 'stdout'

    def stderr? = type == 'stderr'

    def exit? = type == 'exit'
  end

  # How much a process has written.
  class LogSizes < Model
    plain :stdout_bytes, :stderr_bytes
  end

  # Whether a process takes input, and how much it has taken.
  class StdinState < Model
    flags :open
    plain :bytes
  end

  # A terminal's size.
  class Terminal < Model
    plain :cols, :rows
  end

  # A command at one moment. Its status is "running", "exited", "killed", "timed_out" or "lost".
  class ProcessInfo < Model
    field :id, from: :process_id
    plain :name, :command, :working_dir, :restart, :pid, :status, :outcome, :exit_code, :last_error, :bytes_written
    flags :command_truncated, :background, :log_open
    times :started_at, :ended_at
    field :duration, :milliseconds, from: :duration_ms
    field :log, LogSizes
    field :stdin, StdinState
    field :pty, Terminal
  end

  # The bytes of a process's output from +offset+ up to +next_offset+.
  class Logs < Model
    plain :process_id, :stream, :status, :offset, :next_offset, :end_offset
    field :data, :bytes
    flags :eof, :log_open, :truncated
  end

  # Describes a file. For a link, all but its names and +kind+ are its target's.
  class Entry < Model
    plain :name, :path, :type, :kind, :link_target, :size, :uid, :gid, :mode
    times :modified_at
    flags :skipped

    def directory? = type == 'directory'
  end

  # One output of a cell, as in a notebook file: "stream", "execute_result", "display_data" or "error".
  class CellOutput < Model
    plain :output_type, :name, :text, :data, :metadata, :execution_count, :ename, :evalue, :traceback
  end

  # What a notebook would show for a cell. Its status is "ok", "error" or "timed_out".
  class CellResult < Model
    plain :session_id, :execution_id, :status, :execution_count
    field :outputs, [CellOutput]
    flags :truncated, :restarted
    field :duration, :milliseconds, from: :duration_ms
  end

  # A kernel at one moment.
  class Session < Model
    plain :id, :language, :kernel, :status, :execution_count
    field :working_dir, from: :cwd
    flags :default, :warm
    times :created_at
  end

  # A place on the screen.
  class Point < Model
    plain :x, :y
  end

  # The screen's size, and where the pointer is.
  class Screen < Model
    plain :width, :height
    field :cursor, Point
  end

  # A picture, whose +image+ is the bytes of a file of its +format+.
  class Screenshot < Model
    field :image, :bytes
    plain :format, :width, :height
  end

  # A file that a checkpoint lacks, in whole or in part.
  class SkippedFile < Model
    plain :path, :reason
  end

  # A file that was written to while a checkpoint read it.
  class ChangedFile < Model
    plain :path
  end

  # Describes a sandbox's saved files.
  class Checkpoint < Model
    plain :id, :sandbox_id, :org_id, :name, :description, :metadata, :size, :stored_bytes, :file_count, :checksum,
          :include_paths, :exclude_paths, :skipped_count, :changed_count
    flags :include_env
    times :created_at
    field :skipped, [SkippedFile]
    field :changed, [ChangedFile]
  end

  # Describes a kept file. Its checksum is SHA-256, in hex.
  class Artifact < Model
    plain :id, :sandbox_id, :org_id, :path, :content_type, :metadata, :size, :checksum, :remote_path
    times :created_at, :expires_at
  end

  # Downloads an artifact without a key.
  class ArtifactURL < Model
    plain :url
    times :expires_at
  end

  # Describes a secret. No call returns its value.
  class Secret < Model
    plain :id, :name, :scope, :hosts, :placeholder, :allowed_sandbox_patterns
    times :expires_at, :created_at, :updated_at
  end
end
