//! Trains a Fourier neural operator on Burgers' equation.

fn main() -> anyhow::Result<()> {
    fno::main()
}
