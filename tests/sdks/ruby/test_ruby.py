import subprocess

import pytest

from stack import clean_environment


@pytest.fixture
def ruby(projects, stack, tmp_path):
    """Runs code, in which `box` is a sandbox."""
    settings = {"EMBERPOD_URL": stack.url, "EMBERPOD_API_KEY": stack.key}
    environment = clean_environment(GEM_HOME=str(projects("ruby") / "gems"), **settings)

    def run(code):
        script = f"Emberpod::Client.new.sandboxes.create do |box|\n{code}\nend"
        command = ["ruby", "-w", "-r", "emberpod", "-e", script]
        return subprocess.check_output(command, env=environment, cwd=tmp_path, text=True)

    return run


def test_what_is_no_open_io_is_refused(ruby, tmp_path):
    (tmp_path / "local").write_text("local")
    printed = ruby("""
        box.files.write('file', 'old')
        local = Pathname('local')
        [-> { box.files.download('file', local) }, -> { box.files.download('file', 'local') },
         -> { box.files.write('file', nil) }, -> { box.files.upload('file', local) },
         -> { box.processes.write_stdin('p', local) }].each do |call|
          call.call
          abort 'not refused'
        rescue Emberpod::ValidationError => e
          puts e.message[/open IO, but is a (.*)/, 1]
        end
        puts box.files.read('file')
    """)
    assert printed.split() == ["Pathname", "String", "NilClass", "Pathname", "Pathname", "old"]
    assert (tmp_path / "local").read_text() == "local"


def test_a_quiet_connection_is_probed(ruby):
    printed = ruby("""
        socket = ObjectSpace.each_object(BasicSocket).find { |each| !each.closed? }
        puts socket.getsockopt(:SOCKET, :KEEPALIVE).bool, socket.getsockopt(:TCP, :KEEPIDLE).int
    """)
    assert printed.split() == ["true", "60"]
