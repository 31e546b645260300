//! Builds the page for WebAssembly, and serves it on loopback.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use axum::Router;
use clap::Parser;
use serde_json::Value;
use tower_http::services::ServeDir;
use wasm_bindgen_cli_support::Bindgen;

const TARGET: &str = "wasm32-unknown-unknown";

/// Builds the denoiser's page, and serves it to this machine alone.
#[derive(Parser)]
struct Arguments {
    /// The port to listen on, or 0 for any free one
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// Cargo's profile for the WebAssembly
    #[arg(long, default_value = "release")]
    profile: String,
    /// The folder of another package to serve, which has a library and a `page` folder as this one does
    #[arg(long, value_name = "DIR", default_value = env!("CARGO_MANIFEST_DIR"), hide_default_value = true)]
    package: PathBuf,
}

/// Returns the folder that holds the module and its bindings.
fn build(package: &Path, profile: &str) -> Result<PathBuf> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["build", "--lib", "--target", TARGET, "--profile", profile]).current_dir(package);
    cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit());
    let output = cargo.output().context("cannot run Cargo")?;
    ensure!(output.status.success(), "the build failed; it needs `rustup target add {TARGET}`");

    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let artifacts = messages
        .flatten()
        .filter_map(|message| message["filenames"][0].as_str().map(PathBuf::from));
    let module = artifacts.last().context("Cargo built nothing")?;
    let folder = module.with_extension("web");
    Bindgen::new()
        .input_path(module)
        .web(true)?
        .omit_default_module_path(false)
        .generate(&folder)?;
    Ok(folder)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Arguments { port, profile, package } = Arguments::parse();
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;
    let built = build(&package, &profile)?;
    let files = ServeDir::new(package.join("page")).fallback(ServeDir::new(built));
    println!("Open http://{}/", listener.local_addr()?);
    Ok(axum::serve(listener, Router::new().fallback_service(files)).await?)
}
