//! GNOME Keyring on a private session bus. The user's own keychain is never touched.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

use crate::support::Run;

/// The bus starts no service, so nothing can prompt for a password.
const BUS_CONFIG: &str = r#"<busconfig><type>session</type><listen>unix:path=HOME/bus</listen>
<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
</policy></busconfig>"#;
const LOGIN: &str = "/org/freedesktop/secrets/collection/login";

pub struct Keychain {
    home: TempDir,
    daemons: Vec<Child>,
}

impl Keychain {
    pub fn start() -> Self {
        let mut this = Self { home: tempfile::tempdir().unwrap(), daemons: Vec::new() };
        let config = this.home.path().join("bus.conf");
        std::fs::write(&config, BUS_CONFIG.replace("HOME", this.home.path().to_str().unwrap()))
            .unwrap();
        let mut bus = this.command("dbus-daemon", &["--nofork", "--print-address"]);
        bus.arg("--config-file").arg(config).stdout(Stdio::piped());
        this.daemons.push(bus.spawn().unwrap());
        BufReader::new(this.daemons[0].stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();

        let arguments = ["--foreground", "--unlock", "--components=secrets"];
        let mut keyring = this.command("gnome-keyring-daemon", &arguments);
        keyring.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        this.daemons.push(keyring.spawn().unwrap());
        this.daemons[1].stdin.take().unwrap().write_all(b"login password").unwrap();
        let is_ready = (0..1200).any(|_| {
            std::thread::sleep(Duration::from_millis(50));
            this.send("ReadAlias", "string:default").stdout.contains(LOGIN)
        });
        assert!(is_ready, "the keyring did not start");
        this
    }

    pub fn connect<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let address = format!("unix:path={}/bus", self.home.path().display());
        command.env("DBUS_SESSION_BUS_ADDRESS", address)
    }

    pub fn secret_tool(&self, arguments: &[&str]) -> Command {
        self.command("secret-tool", arguments)
    }

    pub fn lock(&self) {
        self.send("Lock", &format!("array:objpath:{LOGIN}")).success();
    }

    fn send(&self, method: &str, argument: &str) -> Run {
        let mut command = self.command("dbus-send", &["--session", "--print-reply"]);
        command.args(["--dest=org.freedesktop.secrets", "/org/freedesktop/secrets"]);
        Run::of(command.arg(format!("org.freedesktop.Secret.Service.{method}")).arg(argument))
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.home.path()).env("XDG_RUNTIME_DIR", self.home.path());
        self.connect(&mut command);
        command
    }
}

impl Drop for Keychain {
    fn drop(&mut self) {
        for daemon in self.daemons.iter_mut().rev() {
            _ = daemon.kill();
            _ = daemon.wait();
        }
    }
}
