//! An HTTP server on a loopback port of its own, which remembers what it was sent.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// It serves until the tests end, so that no other program can get its port.
pub struct Mock {
    pub port: u16,
    /// Such as `http://127.0.0.1:4711`.
    pub origin: String,
    connections: Arc<AtomicUsize>,
    requests: Arc<Mutex<Vec<Seen>>>,
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    pub target: String,
    /// The header lines, as they came.
    pub head: String,
    pub body: String,
    /// The earlier requests for the same target.
    pub repeats: usize,
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut pairs = self.head.lines().filter_map(|line| line.split_once(": "));
        pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

/// Writes a whole reply. Each of `headers` is a line without its end.
pub fn reply(
    out: &mut dyn Write,
    status: u16,
    headers: &[&str],
    body: impl AsRef<[u8]>,
) -> io::Result<()> {
    let (headers, body) =
        (headers.iter().flat_map(|line| [line, "\r\n"]).collect::<String>(), body.as_ref());
    let head = format!(
        "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
        body.len()
    );
    out.write_all(&[head.as_bytes(), body].concat())
}

/// What a server needs to serve as `name`, and the certificate of its private authority.
pub fn private_tls(name: &str) -> (ServerConfig, String) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate =
        CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    #[expect(deprecated, reason = "the provider that mortise itself uses")]
    let tls = ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.into()], key);
    (tls.unwrap(), authority.pem())
}

impl Mock {
    pub fn start(
        answer: impl Fn(&Seen, &mut dyn Write) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::with_tls(None, answer)
    }

    pub fn with_tls(
        tls: Option<ServerConfig>,
        answer: impl Fn(&Seen, &mut dyn Write) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let origin = format!("http{}://127.0.0.1:{port}", if tls.is_some() { "s" } else { "" });
        let mock = Self { port, origin, connections: Arc::default(), requests: Arc::default() };
        let (connections, requests) = (mock.connections.clone(), mock.requests.clone());
        let (tls, answer) = (tls.map(Arc::new), Arc::new(answer));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                connections.fetch_add(1, Ordering::SeqCst);
                let (tls, answer, requests) = (tls.clone(), answer.clone(), requests.clone());
                thread::spawn(move || match tls.map(|it| ServerConnection::new(it).unwrap()) {
                    Some(tls) => serve(StreamOwned::new(tls, stream), &requests, &*answer),
                    None => serve(stream, &requests, &*answer),
                });
            }
        });
        mock
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }

    pub fn requests(&self) -> Vec<Seen> {
        self.requests.lock().clone()
    }

    /// What each request had in a header, or `-`.
    pub fn headers(&self, name: &str) -> Vec<String> {
        self.requests().iter().map(|seen| seen.header(name).unwrap_or("-").to_owned()).collect()
    }

    pub fn count(&self, target: &str) -> usize {
        self.requests().iter().filter(|seen| seen.target == target).count()
    }
}

fn serve(
    stream: impl Read + Write,
    requests: &Mutex<Vec<Seen>>,
    answer: &dyn Fn(&Seen, &mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let (mut stream, mut first, mut head) = (BufReader::new(stream), String::new(), String::new());
    stream.read_line(&mut first)?;
    while stream.read_line(&mut head)? > 2 {}
    let mut words = first.split(' ').map(str::to_owned);
    let (Some(method), Some(target)) = (words.next(), words.next()) else { return Ok(()) };
    let mut seen = Seen { method, target, head, body: String::new(), repeats: 0 };
    let length = seen.header("content-length").map_or(0, |it| it.parse().unwrap());
    stream.by_ref().take(length).read_to_string(&mut seen.body)?;
    {
        let mut requests = requests.lock();
        seen.repeats = requests.iter().filter(|earlier| earlier.target == seen.target).count();
        requests.push(seen.clone());
    }
    answer(&seen, stream.get_mut())?;
    stream.get_mut().flush()
}
