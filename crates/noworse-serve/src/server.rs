//! Starts and stops the service.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

use crate::registry::Registry;
use crate::{Config, Result, http, log};

/// How long a stop waits for requests that are under way.
const GRACE: Duration = Duration::from_secs(5);

/// Connections that may wait to be accepted.
const BACKLOG: u32 = 4096;

/// A service that has read its folder and listens, but does not yet answer.
pub struct Server {
    registry: Arc<Registry>,
    listener: TcpListener,
    address: SocketAddr,
    runtime: Runtime,
}

impl Server {
    /// Checks the configuration, locks and reads the folder, and binds the port.
    pub fn open(config: Config) -> Result<Self> {
        config.check()?;
        let wanted = SocketAddr::new(config.host, config.port);
        let runtime = Runtime::new().map_err(noworse_io::Error::io("threads"))?;
        let inside = runtime.enter();
        signals::survive_file_limit().map_err(noworse_io::Error::io("signals"))?;
        let registry = Arc::new(Registry::open(config)?);
        let listen = || {
            let socket = if wanted.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(wanted)?;
            let listener = socket.listen(BACKLOG)?;
            Ok((listener.local_addr()?, listener))
        };
        let (address, listener) = listen().map_err(noworse_io::Error::io(wanted))?;
        drop(inside);
        Ok(Self { registry, listener, address, runtime })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Catches SIGTERM and Ctrl-C from now on, and gives a future that is ready after either.
    pub fn stop_signal(&self) -> Result<impl Future<Output = ()> + use<>> {
        let _inside = self.runtime.enter();
        Ok(signals::stop().map_err(noworse_io::Error::io("signals"))?)
    }

    /// Answers until `stop` is ready. It then finishes the requests that are under way, and
    /// folds every model's log into its snapshot.
    pub fn run_until(self, stop: impl Future<Output = ()>) -> Result<()> {
        let Self { registry, listener, address, runtime } = self;
        let site = Arc::clone(&registry.site);
        let committer = std::thread::Builder::new()
            .name("commit".to_owned())
            .spawn(move || site.store.commit_until_closed())
            .map_err(noworse_io::Error::io(address))?;
        runtime.block_on(async {
            let (stopping, stopped) = oneshot::channel::<()>();
            let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
            let serving = axum::serve(listener, http::router(Arc::clone(&registry)))
                .with_graceful_shutdown(async { _ = stopped.await });
            let serving = tokio::spawn(serving.into_future());
            stop.await;
            drop(stopping);
            if tokio::time::timeout(GRACE, serving).await.is_err() {
                log("closing connections whose requests have not ended");
            }
            registry.compact().await;
        });
        drop(runtime);
        registry.store().close();
        committer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok(())
    }
}

#[cfg(unix)]
mod signals {
    use std::io;

    use tokio::signal::unix::{SignalKind, signal};

    /// With a handler in place, a write past `ulimit -f` fails as on a full disk and kills nothing.
    pub fn survive_file_limit() -> io::Result<()> {
        signal(SignalKind::from_raw(signal_hook::consts::SIGXFSZ)).map(drop)
    }

    pub fn stop() -> io::Result<impl Future<Output = ()>> {
        let (mut term, mut int) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        Ok(async move { _ = tokio::select!(got = term.recv() => got, got = int.recv() => got) })
    }
}

#[cfg(windows)]
mod signals {
    use std::io;

    pub fn survive_file_limit() -> io::Result<()> {
        Ok(())
    }

    pub fn stop() -> io::Result<impl Future<Output = ()>> {
        let mut interrupt = tokio::signal::windows::ctrl_c()?;
        Ok(async move { _ = interrupt.recv().await })
    }
}
