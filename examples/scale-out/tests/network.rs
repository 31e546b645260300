//! Real servers and workers, each a process. They listen on every interface, so these tests refuse
//! to run anywhere but in a network namespace that has only loopback.

use std::io::read_to_string;
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use burn::backend::{Autodiff, Flex};
use burn::prelude::*;
use scale_out::{BATCH, Filter, ModelFile, RATE};
use tempfile::TempDir;

type B = Autodiff<Flex>;

fn wait_for(what: &str, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
        sleep(Duration::from_millis(20));
    }
}

const PROGRAM: &str = env!("CARGO_BIN_EXE_scale-out");

/// Stops the process if a test ends first.
struct Process(Child);

impl Process {
    fn finish(mut self) {
        wait_for("a process to end", || self.0.try_wait().unwrap().is_some());
        assert!(self.0.wait().unwrap().success());
    }

    /// Whether it comes to listen on `port`, before it ends.
    fn listens_on(&mut self, port: u16) -> bool {
        let (table, socket) = (format!("/proc/{}/net/tcp", self.0.id()), format!(":{port:04X} "));
        let is_open = || std::fs::read_to_string(&table).is_ok_and(|table| table.contains(&socket));
        wait_for("a port or an end", || is_open() || self.0.try_wait().unwrap().is_some());
        is_open()
    }

    /// The message with which it fails.
    fn refusal(mut self) -> String {
        wait_for("a process to end", || self.0.try_wait().unwrap().is_some());
        assert!(!self.0.wait().unwrap().success());
        read_to_string(self.0.stderr.take().unwrap()).unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A folder with a new model in `start.mpk`.
struct Run(TempDir);

impl Run {
    fn new() -> Self {
        let table = std::fs::read_to_string("/proc/net/dev").unwrap();
        let interfaces = table.lines().filter_map(|line| line.split_once(':'));
        let names: Vec<_> = interfaces.map(|(name, _)| name.trim()).collect();
        assert_eq!(names, ["lo"], "run this through examples/scale-out/isolated");
        let run = Self(tempfile::tempdir().unwrap());
        run.start("init start.mpk").finish();
        run
    }

    fn start(&self, arguments: &str) -> Process {
        self.spawn(&mut Command::new(PROGRAM), arguments)
    }

    /// Starts in a namespace of its own, with a pair of interfaces that lead only to each other.
    fn start_with_a_network(&self, arguments: &str) -> Process {
        let script = r#"ip link add near type veth peer name far && exec "$@""#;
        let mut command = Command::new("unshare");
        command.args(["--net", "sh", "-c", script, "sh", PROGRAM]).stderr(Stdio::piped());
        self.spawn(&mut command, arguments)
    }

    fn spawn(&self, command: &mut Command, arguments: &str) -> Process {
        Process(command.current_dir(&self.0).args(arguments.split(' ')).spawn().unwrap())
    }

    fn listen(&self, command: &str, port: u16) -> Process {
        let server = self.start(&format!("{command} --port {port}"));
        wait_for(command, || TcpStream::connect(("127.0.0.1", port)).is_ok());
        server
    }

    fn model(&self, name: &str) -> Filter<B> {
        let device = Default::default();
        Filter::new(&device)
            .load_file(self.0.path().join(name), &ModelFile::new(), &device)
            .unwrap()
    }

    /// Two workers, which write `0.mpk` and `1.mpk`.
    fn work_in_two(&self, port: u16, steps: usize) {
        let _orchestrator = self.listen("orchestrate", port);
        let workers = [0, 1].map(|rank| {
            self.start(&format!(
                "work --rank {rank} --workers 2 --orchestrator ws://127.0.0.1:{port} \
                 --address ws://127.0.0.1:{} --model start.mpk --out {rank}.mpk --steps {steps}",
                port + 2 + 2 * rank
            ))
        });
        workers.into_iter().for_each(Process::finish);
    }
}

/// Every parameter, or something of the same shape, end to end.
fn joined(
    Filter { linear, activation }: &Filter<B>,
    of_matrix: impl Fn(Tensor<B, 2>) -> Tensor<Flex, 2>,
    of_vector: impl Fn(Tensor<B, 1>) -> Tensor<Flex, 1>,
) -> Tensor<Flex, 1> {
    let bias = linear.bias.as_ref().unwrap();
    let matrices =
        [&linear.weight.re, &linear.weight.im].map(|part| of_matrix(part.val()).flatten(0, 1));
    let vectors = [&bias.re, &bias.im, &activation.bias].map(|part| of_vector(part.val()));
    Tensor::cat(matrices.into_iter().chain(vectors).collect(), 0)
}

fn weights(model: &Filter<B>) -> Tensor<Flex, 1> {
    joined(model, Tensor::inner, Tensor::inner)
}

fn distance(actual: Tensor<Flex, 1>, expected: Tensor<Flex, 1>) -> f32 {
    ((actual - expected.clone()).square().sum() / expected.square().sum()).sqrt().into_scalar()
}

#[test]
fn two_workers_average_to_the_gradient_of_the_joined_batch() {
    let run = Run::new();
    run.work_in_two(3100, 1);

    let start = run.model("start.mpk");
    let gradient_of = |rows| {
        let grads = start.loss(1, rows, &Default::default()).backward();
        joined(&start, |part| part.grad(&grads).unwrap(), |part| part.grad(&grads).unwrap())
    };
    for name in ["0.mpk", "1.mpk"] {
        let applied = (weights(&start) - weights(&run.model(name))) / RATE;
        assert!(distance(applied.clone(), gradient_of(0..BATCH)) < 1e-5, "{name}");
        assert!(distance(applied, gradient_of(0..BATCH / 2)) > 0.1, "{name}");
    }
}

#[test]
fn two_workers_train_as_one_process_does() {
    let run = Run::new();
    run.work_in_two(3200, 10);
    run.start("train --model start.mpk --out alone.mpk --steps 10").finish();

    let alone = weights(&run.model("alone.mpk"));
    for name in ["0.mpk", "1.mpk"] {
        assert!(distance(weights(&run.model(name)), alone.clone()) < 1e-5, "{name}");
    }
}

#[test]
fn a_server_trains_as_this_machine_does() {
    let run = Run::new();
    let _server = run.listen("serve", 3000);
    run.start("train --server ws://127.0.0.1:3000 --model start.mpk --out remote.mpk --steps 10")
        .finish();
    run.start("train --model start.mpk --out local.mpk --steps 10").finish();

    let [start, remote, local] =
        ["start.mpk", "remote.mpk", "local.mpk"].map(|name| run.model(name));
    assert!(distance(weights(&remote), weights(&local)) < 1e-5);
    let [before, after] =
        [start, remote].map(|model| model.loss(0, 0..BATCH, &Default::default()).into_scalar());
    assert!(after < 0.5 * before, "the loss went from {before} to {after}");
}

#[test]
fn no_server_opens_beside_a_network_unless_asked() {
    let run = Run::new();
    let servers = ["serve --port 3300", "orchestrate --port 3300"];
    let work = "work --rank 0 --workers 2 --orchestrator ws://127.0.0.1:3310 \
                --address ws://127.0.0.1:3300 --model missing.mpk --out 0.mpk";
    for command in servers.into_iter().chain([work]) {
        let mut process = run.start_with_a_network(command);
        assert!(!process.listens_on(3300), "{command}");
        let message = process.refusal();
        assert!(message.contains("near") && message.contains("--listen-everywhere"), "{message}");
    }

    let asked = |command| run.start_with_a_network(&format!("{command} --listen-everywhere"));
    for command in servers {
        assert!(asked(command).listens_on(3300), "{command}");
    }
    // A worker listens only once it has a model and an orchestrator.
    assert!(asked(work).refusal().contains("cannot load missing.mpk"));
}

#[test]
fn no_model_is_overwritten() {
    let run = Run::new();
    let bytes = || std::fs::read(run.0.path().join("start.mpk")).unwrap();
    let before = bytes();
    // Burn adds the extension where it is missing.
    for command in ["init start.mpk", "train --model start.mpk --out start --steps 1"] {
        let message = run.spawn(Command::new(PROGRAM).stderr(Stdio::piped()), command).refusal();
        assert!(message.contains("start.mpk already exists"), "{message}");
        assert_eq!(bytes(), before);
    }
}
