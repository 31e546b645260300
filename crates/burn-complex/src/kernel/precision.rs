//! Buffers whose floats may be narrower than those that a kernel computes in.
#![allow(missing_docs, reason = "`cube` makes an undocumented twin of each item")]

use core::marker::PhantomData;

use cubecl::define_scalar;
use cubecl::ir::{ElemType, FloatKind};
use cubecl::prelude::*;

// The floats that a kernel reads, and those that it writes.
define_scalar!(pub Loaded);
define_scalar!(pub Stored);

/// An argument that says which dtype `T` stands for, in the arguments after it and in the kernel's body. A
/// generic parameter would have to pass through every function of the kernel.
#[derive(CubeType)]
pub struct Precision<T: Float> {
    #[cube(comptime)]
    _float: PhantomData<T>,
}

impl<T: Float> LaunchArg for Precision<T> {
    type RuntimeArg<R: Runtime> = StorageType;
    type CompilationArg = StorageType;

    fn register<R: Runtime>(dtype: StorageType, launcher: &mut KernelLauncher<R>) -> StorageType {
        launcher.with_scope(|scope| scope.register_type::<T>(dtype));
        dtype
    }

    fn expand(dtype: &StorageType, builder: &mut KernelBuilder) -> PrecisionExpand<T> {
        builder.scope.register_type::<T>(*dtype);
        PrecisionExpand { _float: PhantomData }
    }
}

/// The dtype that kernels compute in, for buffers of `stored`.
pub fn working_type(stored: StorageType) -> StorageType {
    if stored.size() < size_of::<f32>() { ElemType::Float(FloatKind::F32).into() } else { stored }
}
