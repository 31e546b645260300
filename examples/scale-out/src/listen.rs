//! Burn's servers listen on every interface and ask for no credentials, with no way to change that.

use anyhow::{Context, Result, ensure};

const ADVICE: &str = "Burn's servers have no authentication and listen on every interface. Run \
    this under examples/scale-out/isolated, or on a network that you trust pass --listen-everywhere";

#[derive(clap::Args)]
pub struct Listening {
    /// Listen even if the machine has a network. Whoever reaches the ports can use them
    #[arg(long)]
    listen_everywhere: bool,
}

impl Listening {
    /// Must pass before a server starts.
    pub fn ensure_allowed(&self) -> Result<()> {
        if self.listen_everywhere {
            return Ok(());
        }
        // This also lists interfaces that are down, which may come up while the server runs.
        let table = std::fs::read_to_string("/proc/self/net/dev").with_context(|| {
            format!("cannot tell that this machine has only loopback. {ADVICE}")
        })?;
        let names = table.lines().filter_map(|line| Some(line.split_once(':')?.0.trim()));
        let others: Vec<_> = names.filter(|&name| name != "lo").collect();
        ensure!(others.is_empty(), "refusing to listen on {}. {ADVICE}", others.join(", "));
        Ok(())
    }
}
