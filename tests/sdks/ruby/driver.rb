# frozen_string_literal: true

# Turns each line of JSON into one call of the SDK. See ../README.md.

require 'emberpod'
require 'stringio'
require_relative 'options'

KINDS = {
  Emberpod::ValidationError => 'validation', Emberpod::AuthenticationError => 'authentication',
  Emberpod::PermissionError => 'permission', Emberpod::NotFoundError => 'not_found',
  Emberpod::ConflictError => 'conflict', Emberpod::RateLimitError => 'rate_limit', Emberpod::ServerError => 'server',
  Emberpod::APIError => 'api', Emberpod::ConnectionError => 'connection'
}.freeze

TYPES = { 'Sandbox' => 'SandboxInfo', 'ExecResult' => 'Result', 'Process' => 'ProcessInfo',
          'ReplSession' => 'Session', 'ArtifactUrl' => 'ArtifactURL' }.freeze

# RBS would check an Enumerator's items by running it, which makes its requests.
module UnconsumedEnumerators
  def value(object, type) = object.is_a?(Enumerator) ? type.to_s.start_with?('::Enumerator[') : super
end
RBS::Test::TypeCheck.prepend(UnconsumedEnumerators)

# Fails as a network would, which it must not be taken for.
class FailingSource < StringIO
  def read(...) = super || raise(IOError, 'the source broke')
end

def encode(value, type = nil)
  case [type, value]
  in [_, nil] then nil
  in [:bytes, _] then [value].pack('m0')
  in [:milliseconds, _] then (value * 1000).round(3)
  in [_, Time] then value.iso8601(3)
  in [_, Array] then value.map { |item| encode(item) }
  in [_, Emberpod::Model]
    value.class.fields.to_h { |name, (key, kind)| [key, encode(value.send(kind == :boolean ? "#{name}?" : name), kind)] }
  else value
  end
end

def keep(sandbox) = (@sandboxes[sandbox.id] = sandbox).initial_info

def taken(items, args) = args[:take] ? items.first(args[:take]) : items.to_a

def gather(events, args)
  events = taken(events, args)
  { stdout: events.select(&:stdout?).map(&:data).join, stderr: events.select(&:stderr?).map(&:data).join,
    exit_code: events.find(&:exit?)&.exit_code }
end

def scoped
  @client.sandboxes.create { |sandbox| raise IndexError, sandbox.id }
rescue IndexError => e
  e.message
end

def abandon_create
  create = Thread.new { @client.sandboxes.create(queue: true) }
  sleep 0.01 until create.backtrace_locations.any? { |frame| frame.base_label == 'sleep' }
  create.kill.join
  nil
end

def perform(name, args)
  box = @sandboxes[args[:sandbox]]
  page = args.slice(:page_size)
  case name
  when 'connect' then (@client = Emberpod::Client.new(**args)) && nil
  when 'request' then @client.request(args[:method], args[:path], **args.except(:method, :path))
  when 'create' then keep(@client.sandboxes.create(**args.transform_keys(timeout_seconds: :timeout)))
  when 'create_abandoned' then abandon_create
  when 'scoped' then scoped
  when 'get' then keep(@client.sandboxes.get(args[:sandbox]))
  when 'list' then taken(@client.sandboxes.list(**args.except(:take)), args).map(&:id)
  when 'pause', 'resume', 'stop' then box.public_send(name)
  when 'extend' then box.extend_by(args[:seconds])
  when 'fork' then box.fork(count: args[:count]).map { |fork| keep(fork).id }
  when 'run' then box.run(args[:command], working_dir: args[:cwd], timeout: args[:timeout_seconds], **args.slice(:env, :stdin))
  when 'stream' then gather(box.stream(args[:command]), args)

  when 'process.start' then box.processes.start(args[:command], **args.slice(:stdin_open))
  when 'process.get' then box.processes.get(args[:process])
  when 'process.kill' then box.processes.kill(args[:process])
  when 'process.list' then box.processes.list(**page).map(&:id)
  when 'process.stdin' then box.processes.write_stdin(args[:process], args[:text], close: args[:close])
  when 'process.signal' then box.processes.signal(args[:process], args[:signal])
  when 'process.stream' then gather(box.processes.stream(args[:process]), args)
  when 'process.logs' then box.processes.logs(args[:process])

  when 'file.write' then box.files.write(args[:path], args[:content].unpack1('m'))
  when 'file.read' then encode(box.files.read(args[:path]), :bytes)
  when 'file.upload' then File.open(args[:local], 'rb') { |file| box.files.upload(args[:path], file) }
  when 'file.upload_failing' then box.files.upload(args[:path], FailingSource.new('half'))
  when 'file.download' then File.open(args[:local], 'wb') { |file| box.files.download(args[:path], file) }
  when 'file.list' then box.files.list(args[:path], **page).map(&:name)
  when 'file.stat' then box.files.stat(args[:path])
  when 'file.mkdir' then box.files.mkdir(args[:path])
  when 'file.delete' then box.files.delete(args[:path], recursive: args[:recursive])
  when 'file.move' then box.files.move(args[:source], args[:destination])

  when 'repl.run' then args[:session] ? box.repl.run_in(args[:session], args[:code]) : box.repl.run(args[:code])
  when 'repl.create' then box.repl.create_session(language: args[:language])
  when 'repl.delete' then box.repl.delete_session(args[:session])

  when 'computer.screen' then box.computer.screen
  when 'computer.screenshot' then box.computer.screenshot(scale: args[:scale])
  when 'computer.click' then box.computer.click(args[:x], args[:y])
  when 'computer.type' then box.computer.type(args[:text])
  when 'computer.press' then box.computer.press(args[:key])

  when 'checkpoint.create' then box.checkpoint(args[:name])
  when 'checkpoint.restore' then box.restore(args[:checkpoint])
  when 'checkpoint.get' then @client.checkpoints.get(args[:checkpoint])
  when 'checkpoint.delete' then @client.checkpoints.delete(args[:checkpoint])
  when 'checkpoint.list' then @client.checkpoints.list(**page).map(&:id)

  when 'artifact.upload' then box.upload_artifact(args[:path])
  when 'artifact.list' then @client.artifacts.list(**page).map(&:id)
  when 'artifact.get' then @client.artifacts.get(args[:artifact])
  when 'artifact.url' then @client.artifacts.url(args[:artifact])
  when 'artifact.delete' then @client.artifacts.delete(args[:artifact])
  when 'artifact.download' then File.open(args[:local], 'wb') { |file| @client.artifacts.download(args[:artifact], file) }

  when 'secret.create' then @client.secrets.create(args[:name], args[:value], **args.slice(:scope))
  when 'secret.update' then @client.secrets.update(args[:name], args[:value])
  when 'secret.list' then @client.secrets.list(**page).map(&:name)
  when 'secret.delete' then @client.secrets.delete(args[:name])
  when 'secret.inject' then box.inject_secrets(*args[:names])

  when 'decode' then Emberpod.const_get(TYPES.fetch(args[:type], args[:type])).new(args[:value])
  when 'describe' then [@client, box, box.files, box.stream('true')].inspect
  when 'options' then send_every_option(@client, box)
  else raise ArgumentError, "no call #{name}"
  end
end

def answer(line)
  { value: encode(perform(line['call'], line['args'].transform_keys(&:to_sym))) }
rescue Emberpod::Error => e
  { error: { kind: KINDS.fetch(e.class), status: e.status, code: e.code, message: e.message,
             request_id: e.request_id, details: e.details } }
rescue IOError => e
  { error: { kind: 'other', message: e.message } }
end

@sandboxes = {}
$stdout.sync = true
$stdin.each_line { |line| puts JSON.generate(answer(JSON.parse(line))) }
