//! `sayso serve`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use sayso_agents::managed;
use sayso_desk::{Desk, Home};
use sayso_server::{Options, PageFiles, Server};

use crate::output::say;

#[derive(clap::Args)]
pub struct Serve {
    /// Be a team's shared desk at this address, such as 0.0.0.0:8443
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Where members reach it, if not at that address
    #[arg(long, requires = "listen")]
    url: Option<String>,
    /// A certificate chain in PEM form, instead of Sayso's own
    #[arg(long, value_name = "FILE", requires_all = ["listen", "key"])]
    cert: Option<PathBuf>,
    /// That certificate's private key
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// Also report each stream that fails
    #[arg(long)]
    verbose: bool,
}

impl Serve {
    pub fn run(self, home: &Home, page: PageFiles) -> Result<ExitCode> {
        crate::log_to_standard_error(self.verbose);
        if let Some(listen) = self.listen {
            let options = Options { listen, url: self.url, certificate: self.cert.zip(self.key), page };
            return tokio::runtime::Runtime::new()?.block_on(share(home, options));
        }
        if Desk::open(home)?.hosted_connections()?.is_empty() {
            say(
                "There is no hosted connection yet. One that `sayso connect managed` adds is picked up at once.",
            );
        }
        crate::managed::block_on(managed::watch(home.clone()))??;
        Ok(ExitCode::SUCCESS)
    }
}

async fn share(home: &Home, options: Options) -> Result<ExitCode> {
    let server = Server::bind(home, options).await?;
    say(format_args!("The shared desk is at {}", server.address.url));
    say("Add a member with `sayso team invite NAME --role agent|reviewer|admin`.");
    tokio::select! {
        () = server.run() => {}
        watched = managed::watch(home.clone()) => watched?,
    }
    Ok(ExitCode::SUCCESS)
}
