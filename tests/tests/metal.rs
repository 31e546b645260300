//! Generates the Metal source of each kernel that parity and the suite launch, which then run as WGSL on any
//! adapter. The sources are written to `target/tmp/metal`.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::sync::Mutex;

use burn::backend::wgpu::{AutoCompiler, CubeBackend, WgpuDevice, WgpuRuntime};
use burn::tensor::DType;
use burn::tensor::backend::Backend;
use burn_complex::backend::{InterleavedOps, register};
use burn_complex::contract::cube::with_limits;
use burn_complex_tests::Split;
use burn_complex_tests::check::panic_message;
use burn_complex_tests::parity::{Family, Rules, Tally};
use burn_complex_tests::suite::*;
use burn_replay::{Inner, RecordingRuntime};
use cubecl::client::ComputeClient;
use cubecl::device::DeviceId;
use cubecl::ir::TargetProperties;
use cubecl::server::{ComputeServer, ExecutionMode};
use cubecl::zspace::{Shape, Strides};
use cubecl::{CubeTask, Runtime};

const FOLDER: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/metal");
static FAILURES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// wgpu, with each launch shown to [`Inner::inspect`].
#[derive(Clone, Debug)]
struct Watched;

type Info = <<WgpuRuntime as Runtime>::Server as ComputeServer>::Info;

impl Runtime for Watched {
    type Compiler = AutoCompiler;
    type Server = <WgpuRuntime as Runtime>::Server;
    type Device = WgpuDevice;

    fn client(device: &WgpuDevice) -> ComputeClient<Self> {
        ComputeClient::load(device)
    }

    fn name(_: &ComputeClient<Self>) -> &'static str {
        Self::NAME
    }

    fn max_cube_count() -> (u32, u32, u32) {
        WgpuRuntime::max_cube_count()
    }

    fn can_read_tensor(shape: &Shape, strides: &Strides) -> bool {
        WgpuRuntime::can_read_tensor(shape, strides)
    }

    fn target_properties() -> TargetProperties {
        WgpuRuntime::target_properties()
    }

    fn enumerate_devices(kind: u16, info: &Info) -> Vec<DeviceId> {
        WgpuRuntime::enumerate_devices(kind, info)
    }
}

impl Inner for Watched {
    const NAME: &'static str = "wgpu<msl>";

    fn inspect(kernel: &dyn CubeTask<AutoCompiler>, mode: ExecutionMode) {
        let name = kernel.name().split('<').next().unwrap_or_default().replace("::", "-");
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(kernel.id());
        let path = Path::new(FOLDER).join(format!("{name}.{hash:016x}.metal"));
        if path.exists() {
            return;
        }
        let mut compiler = AutoCompiler::Msl(Default::default());
        let compile =
            || kernel.compile(&mut compiler, &Default::default(), mode, kernel.address_type());
        match panic_message(compile).and_then(|result| result.map_err(|error| error.to_string())) {
            Ok(compiled) => std::fs::write(path, compiled.source).unwrap(),
            Err(error) => FAILURES.lock().unwrap().push(format!("{name}: {error}")),
        }
    }
}

type B = CubeBackend<RecordingRuntime<Watched>, f32, i32, u32>;

/// The files that define a kernel, as they start the names of its sources.
fn kernel_files() -> Vec<String> {
    let crates = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../crates"));
    let module = |path: &Path| {
        let text = std::fs::read_to_string(path).ok()?;
        let name = path.strip_prefix(crates).ok()?.with_extension("").to_str()?.replace('-', "_");
        let text = text.split("#[cfg(").next()?;
        (text.contains("#[cube(launch") || text.contains("CubeKernel for"))
            .then(|| name.replace("/src", "").replace("/mod", "").replace('/', "-"))
    };
    walkdir::WalkDir::new(crates)
        .into_iter()
        .filter_map(|file| module(file.unwrap().path()))
        .collect()
}

#[test]
fn every_kind_of_kernel_has_a_metal_source() {
    _ = std::fs::remove_dir_all(FOLDER);
    std::fs::create_dir_all(FOLDER).unwrap();
    register::<B>();
    let limits = B::limits(&Default::default(), DType::F32).expect("it has kernels").on_metal();

    with_limits(limits, || {
        let rules = Rules { dtype: DType::F32, allows_tf32: false, has_signed_zeros: false };
        let (cases, mut tally) =
            (Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/parity/cases")), Tally::default());
        for name in Family::names(cases).unwrap() {
            tally.run::<B>(&Family::read(cases, &name).unwrap(), &[], rules);
        }
        assert_eq!(tally.failures, [""; 0]);
        linalg_errors::large_matrices::<B>(DType::F32);
        iir::poles_near_one_lose_no_more_than_a_loop::<B>();
        movement::large_movements_match_burns::<B>();
        lines::indexing_matches_burns::<B, Split>();
        layer_gradients::pooling::<B, Split>();
        native::a_long_sum_gives_the_same_bits_each_time::<B, Split>();
    });
    with_limits(limits.as_on_a_gpu(), recurrent::wide_layers_match_too::<B>);
    B::sync(&Default::default()).unwrap();

    assert_eq!(*FAILURES.lock().unwrap(), [""; 0]);
    let name =
        |file: std::io::Result<std::fs::DirEntry>| file.unwrap().file_name().into_string().unwrap();
    let sources: Vec<_> = std::fs::read_dir(FOLDER).unwrap().map(name).collect();
    let mut missing = kernel_files();
    // Its one kernel copies words, and only in a replay.
    missing.retain(|file| !file.starts_with("burn_replay"));
    missing.retain(|file| !sources.iter().any(|source| source.starts_with(file)));
    assert_eq!(missing, [""; 0], "nothing here launches the kernels of these files");
}
