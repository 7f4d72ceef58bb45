//! The `noworse` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    noworse_cli::run(std::env::args_os()).into()
}
