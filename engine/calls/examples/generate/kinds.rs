//! The kinds of each function. No registry gives them, but the names are regular enough to.

use std::sync::LazyLock;

use regex::Regex;
use wavebreak_api::CallKind;

/// A function is of a kind if its name matches the first pattern and not the second. Spaces do not count.
const RULES: [(CallKind, &str, &str); 11] = [
    (
        CallKind::Draw,
        "^gl( (Multi|MultiMode)?Draw(Arrays|Element|Range|Pixels|TransformFeedback|MeshTasks|Tex|Commands)
            | (Begin|End|Clear|CallLists?|Bitmap|CopyPixels|Accum)$ | Clear(Named)?(Frame)?[bB]uffer(f|i|ui)
            | Rect[dfisx] | EvalMesh | Blit | (StencilThen)?Cover(Fill|Stroke)Path )",
        "",
    ),
    (
        CallKind::Vertex,
        "^gl( (Vertex|VertexAttrib[IL]?|Color|SecondaryColor|Normal|TexCoord|MultiTexCoord|EvalCoord|EvalPoint)P?[1-4]
            | FogCoord[dfh] | Index[dfisu] | EdgeFlagv?$ | ArrayElement | Material[fix] )",
        "",
    ),
    (
        CallKind::StateChange,
        "^gl( Enable|Disable|Bind|Blend|Active|ClientActive|Use|Uniform|ProgramUniform|Viewport|Scissor|Hint
            | Depth|Stencil(Func|Op|Mask)|Clear(Color|Depth|Stencil|Accum|Index)|Color(Mask|Material)|IndexMask
            | CullFace|FrontFace|Polygon|Line(Width|Stipple)|Point(Size|Parameter)|Pixel(Store|Transfer|Zoom|Map)
            | (Tex|Texture|MultiTex|Sampler|Patch)(Parameter|Env|Gen)|Light|Material|Fog[fix]|ShadeModel|AlphaFunc
            | LogicOp|Clip|Sample(Coverage|Mask)|MinSampleShading|(Named)?Framebuffer|(Draw|Read)Buffer|Push|Pop
            | MatrixMode|Load(Identity|(Transpose)?Matrix)|Mult(Transpose)?Matrix|Rotate|Scale|Translate|Frustum|Ortho
            | (Raster|Window)Pos|ProvokingVertex|PrimitiveRestartIndex|ListBase|RenderMode
            | Vertex(Array|Binding|Attrib[IL]?(Divisor|Binding|Format)) | .*Pointer(EXT|ARB|OES|NV)?$ )
        | ^(egl|glX)(Make|Bind|SwapInterval|SurfaceAttrib) | ^(cl|hip).*Set([A-Z_]|$)
        | ^hip(Device|Ctx)(Enable|Disable|Push|Pop)",
        "^glGet | DebugGroup | GroupMarker",
    ),
    (CallKind::Get, "(Get|Query|Peek|Choose)[A-Zn] | ^(gl|glX)(Is|Are|Check) | ^hip.*(Query|Is|Can|Occupancy|Elapsed)", "^gl(Begin|End|Query)"),
    (
        CallKind::Transfer,
        "^gl( (Copy|Compressed|Get|Getn|GetCompressed)?(Tex|Texture|MultiTex)(Sub)?Image | Readn?Pixels | DrawPixels
            | (Get|Copy|Clear)?(Named)?Buffer(Sub)?Data | (Named)?BufferStorage | Copy(Image|Pixels)
            | (Map|Unmap|FlushMapped)(Named)?Buffer )
        | ^clEnqueue(SVM)?(Read|Write|Copy|Fill|Map|Unmap|Migrate|Mem) | ^hip(Drv)?Mem(cpy|set|Prefetch)",
        "",
    ),
    (
        CallKind::Launch,
        "^glDispatchCompute | ^clEnqueue(NDRangeKernel|Task|NativeKernel|CommandBuffer) | ^hip(Ext|Hcc)?(Module|Graph)?Launch",
        "",
    ),
    (
        CallKind::Synchronise,
        "^(gl|cl)(Finish|Flush)$ | ^(gl|egl|glX|cl)(Client)?Wait | ^gl(FenceSync|FinishFence|.*Barrier) | SwapBuffers
        | ^clEnqueue(Barrier|Marker|Wait) | ^hip.*(Synchronize|Wait|EventRecord)",
        "^hipGraph",
    ),
    (
        CallKind::Resource,
        "^gl(Gen[A-Z]|Create|Delete|NewList|.*Storage) | ^(egl|glX|cl|hip).*(Create|Destroy|Retain|Release|[aA]lloc|Free)
        | ^hip(Module(Load|Unload)|Host(Un)?[rR]egister)",
        "Get[A-Z]",
    ),
    (CallKind::Program, "Shader | Program | Uniform | ^cl(Create|Clone|Get|Set|Retain|Release)Kernel | ^hip(Module|Func|rtc)", ""),
    (CallKind::Texture, "Tex(ture|[A-Z1-3]) | Sampler | Mipmap | ^cl.*Image", "TexCoord"),
    (CallKind::Matrix, "^gl(.*Matrix|LoadIdentity|Rotate|Scale|Translate|Frustum|Ortho)", "Uniform"),
];

pub fn of(name: &str, is_deprecated: bool) -> Vec<&'static str> {
    static COMPILED: LazyLock<Vec<(CallKind, Regex, Option<Regex>)>> = LazyLock::new(|| {
        let compile = |pattern| Regex::new(&format!("(?x){pattern}")).unwrap();
        let rule = |(kind, pattern, but): (_, _, &'static str)| {
            (kind, compile(pattern), (!but.is_empty()).then(|| compile(but)))
        };
        RULES.map(rule).into()
    });
    let matching = COMPILED.iter().filter(|(_, pattern, but)| {
        pattern.is_match(name) && !but.as_ref().is_some_and(|but| but.is_match(name))
    });
    let kinds = matching.map(|(kind, ..)| *kind).chain(is_deprecated.then_some(CallKind::Deprecated));
    kinds.map(CallKind::name).collect()
}
