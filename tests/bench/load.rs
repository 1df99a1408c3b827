//! A hundred clients over HTTP, and one whose scripts never end.

use std::fs;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::guard::Figure::{Count, Megabytes, Milliseconds};
use crate::guard::Target::AtMost;
use crate::report::Report;
use crate::support::Sandbox;
use crate::support::web::{WebClient, WebServer};

const CLIENTS: usize = 100;
const MINUTES: usize = 5;
const FUNCTIONS: usize = 2000;

fn server() -> (Sandbox, WebServer) {
    let sandbox = Sandbox::new();
    for file in 0..FUNCTIONS / 20 {
        let function =
            |it: usize| format!("void f{it}(void) {{ f{}(); f{}(); }}\n", it / 2, it / 3);
        sandbox.write(
            &format!("work/{file}.c"),
            (file * 20..file * 20 + 20).map(function).collect::<String>(),
        );
    }
    sandbox.configure("[plugins.crag-graph.grants]\nworkspaces = ['$TOP/work']\n[audit]\nfile = '/dev/null'\nstderr = false");
    for number in 0..CLIENTS {
        sandbox.configure(&format!("[http.tokens.c{number}]\ntoken = 'c{number}'\nrole = 'admin'"));
    }
    sandbox.run(&["index", "--only", "crag-graph"]).success();
    sandbox.run(&["run", "-e", "return 1"]).success();
    let server = WebServer::start(&mut sandbox.command(&["serve", "--http", "0"]));
    (sandbox, server)
}

fn mixed_call(client: &mut WebClient, random: &mut fastrand::Rng) -> bool {
    let func = format!("f{}", random.usize(1..FUNCTIONS));
    let call = |name: &str, arguments: Value| {
        ("tools/call", json!({"name": name, "arguments": arguments}))
    };
    let (method, params) = match random.u8(0..10) {
        0 => ("tools/list", json!({})),
        1..=4 => call("get_callers", json!({"func": func})),
        5..=6 => call("get_callees", json!({"func": func, "depth": 2})),
        7 => call("get_function", json!({"func": func})),
        _ => call(
            "mortise_execute",
            json!({"code": format!("return Object.keys(tools.get_callers({{func: '{func}'}}))")}),
        ),
    };
    let answer = client.begin(method, params).and_then(|()| client.receive());
    answer.is_ok_and(|it| {
        it.status == 200
            && it.json()["result"].is_object()
            && it.json()["result"]["isError"] != true
    })
}

/// Each caller has caches of its own, which grow until they hold all that it asks about.
fn fill_caches(client: &mut WebClient) {
    for number in 0..FUNCTIONS {
        let call = json!({"name": "get_callers", "arguments": {"func": format!("f{number}")}});
        client.request("tools/call", call);
    }
}

/// Each client's times and its count of errors, once `is_over`.
fn drive(mut client: WebClient, seed: u64, is_over: impl Fn() -> bool) -> (Vec<Duration>, usize) {
    let (mut random, mut times, mut errors) = (fastrand::Rng::with_seed(seed), Vec::new(), 0);
    while !is_over() {
        let start = Instant::now();
        errors += usize::from(!mixed_call(&mut client, &mut random));
        times.push(start.elapsed());
    }
    (times, errors)
}

fn percentile(times: &mut [Duration], share: f64) -> Duration {
    times.sort();
    times[(times.len() as f64 * share) as usize]
}

fn resident_mb(server: &WebServer) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/smaps_rollup", server.child.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("Pss:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1000.0
}

pub fn hundred_clients(report: &mut Report) {
    let ((_sandbox, server), is_over) = (server(), AtomicBool::new(false));
    let all_filled = Barrier::new(CLIENTS + 1);
    let (memory, outcomes) = thread::scope(|scope| {
        let clients = (0..CLIENTS).map(|number| {
            let client = server.client(&format!("c{number}"));
            let mut client = if number % 2 == 0 { client.in_session() } else { client };
            let (is_over, all_filled) = (&is_over, &all_filled);
            scope.spawn(move || {
                fill_caches(&mut client);
                all_filled.wait();
                drive(client, number as u64, || is_over.load(Ordering::Relaxed))
            })
        });
        let clients: Vec<_> = clients.collect();
        all_filled.wait();
        let memory = [(); MINUTES]
            .map(|()| (thread::sleep(Duration::from_secs(60)), resident_mb(&server)).1);
        is_over.store(true, Ordering::Relaxed);
        (memory, clients.into_iter().map(|it| it.join().unwrap()).collect::<Vec<_>>())
    });
    let errors: usize = outcomes.iter().map(|it| it.1).sum();
    let mut times: Vec<_> = outcomes.into_iter().flat_map(|it| it.0).collect();
    report.figure("requests a second", format!("{}", times.len() / (MINUTES * 60)));
    report.figure(
        "median, p99",
        format!("{:.1?}, {:.1?}", percentile(&mut times, 0.5), percentile(&mut times, 0.99)),
    );
    report.check("errors", Count(errors), AtMost(0.0));
    report.figure("MB after each minute", format!("{memory:.0?}"));
    report.check("memory at the end", Megabytes(memory[MINUTES - 1]), AtMost(memory[0] * 1.05));
}

pub fn fairness(report: &mut Report) {
    let (_sandbox, server) = server();
    let measure = || {
        let start = Instant::now();
        let (mut times, errors) = drive(server.client("c0"), 0, || start.elapsed().as_secs() >= 4);
        assert_eq!(errors, 0);
        [0.5, 0.99].map(|share| percentile(&mut times, share))
    };
    measure();
    let alone = measure();
    let endless = json!({"name": "mortise_execute", "arguments": {"code": "for (;;) {}"}});
    let mut hogs = [(); 16].map(|()| server.client("c1"));
    hogs.iter_mut().for_each(|hog| hog.begin("tools/call", endless.clone()).unwrap());
    thread::sleep(Duration::from_millis(500));
    let beside = measure();
    report.figure("one caller alone: median, p99", format!("{alone:.1?}"));
    report.figure("beside 16 endless scripts", format!("{beside:.1?}"));
    report.check("p99 beside them", Milliseconds(1e3 * beside[1].as_secs_f64()), AtMost(100.0));

    let start = Instant::now();
    let status = server.client("c1").request("tools/call", endless).status;
    assert_eq!(status, 429);
    report.time("the 17th script is refused", start.elapsed());
}
