//! Breakpoints on API functions, moving by calls and frames, and catching errors.

use expect_test::expect;

use super::{hip, opencl, opengl, portable, quiet};
use crate::support::debugger::{Debugger, assert_in_order};
use crate::support::gpu::Gpu;
use crate::support::process::{run, with_rocm};

#[test]
fn a_call_shows_its_arguments_and_next_and_finish_move_by_calls_and_frames() {
    let transcript = quiet(&opengl()).transcript(
        "tbreak glClear; break glDrawArrays if count > 36 && mode == GL_TRIANGLES; run; next 3; continue; backtrace 2
         whatis mode; print count * 2; delete; next; next 2; print *count@3; finish; finish
         set frame-terminators finish; up; finish frame; set frame-terminators nothing",
    );
    expect![[r#"
        +tbreak glClear
        Temporary breakpoint 1 (glClear) pending.
        +break glDrawArrays if count > 36 && mode == GL_TRIANGLES
        Breakpoint 2 (glDrawArrays) pending.
        +run

        Temporary breakpoint 1, glClear (mask=(GL_DEPTH_BUFFER_BIT | GL_COLOR_BUFFER_BIT))
        +next 3
        glColor3f (red=1, green=0.5, blue=0)
        +continue

        Breakpoint 2, glDrawArrays (mode=GL_TRIANGLES, first=0, count=39)
        +backtrace 2
        #0  glDrawArrays (mode=GL_TRIANGLES, first=0, count=39)
        #1  draw_scene (frame=1) at opengl.c:50
        +whatis mode
        type = GLenum
        +print count * 2
        $1 = 78
        +delete
        +next
        glDrawElements (mode=GL_TRIANGLES, count=6, type=GL_UNSIGNED_BYTE, indices=0xADDRESS <indices.3>)
        +next 2
        glMultiDrawArrays (mode=GL_TRIANGLES, first=0xADDRESS <firsts.2>, count=0xADDRESS <counts.1>, drawcount=3)
        +print *count@3
        $2 = {3, 3, 9}
        +finish
        Run till the end of the frame.
        eglSwapBuffers (dpy=0xADDRESS, surface=0xADDRESS)
        +finish
        Run till the end of the frame.
        eglSwapBuffers (dpy=0xADDRESS, surface=0xADDRESS)
        +set frame-terminators finish
        +up
        #1  frames () at opengl.c:60
        60	        eglSwapBuffers(display, surface);
        +finish frame
        glFinish ()
        +set frame-terminators nothing
        "nothing" is neither a function nor one of swap, flush, finish, clear, wait.
    "#]].assert_eq(&portable(&transcript));
}

#[test]
fn a_function_is_found_through_pointers_that_were_looked_up_before_or_after_the_breakpoint() {
    let transcript = quiet(&opengl()).transcript(
        "break eglQueryDevicesEXT; break @looked_up; run pointers; break glLineWidth; continue; continue; up; continue",
    );
    assert_in_order(
        &portable(&transcript),
        &[
            "3, glLineWidth (width=2)",
            "3, glLineWidth (width=3)",
            "by_name(3);",
            "1, eglQueryDevicesEXT (max_devices=0, ",
        ],
    );
}

#[test]
fn the_program_still_gets_the_opengl_errors_that_are_caught() {
    let program = opengl();
    let transcript = quiet(&program)
        .transcript("catch glerr; run errors; continue; print $_glerr == GL_INVALID_ENUM; continue; continue; delete; continue");
    expect![[r#"
        +catch glerr
        Catchpoint 1 (glerr)
        +run errors

        Catchpoint 1 (GL_INVALID_VALUE, 0x501, from glLineWidth (width=-1) at opengl.c:78), errors () at opengl.c:79
        79	    printf("early %#x\n", glIsEnabled(GL_BLEND) + glGetError()); // @after_early
        +continue

        Catchpoint 1 (GL_INVALID_ENUM, 0x500, from glEnable (cap=4) at opengl.c:80), errors () at opengl.c:81
        81	    glDrawArrays(GL_POINTS, 0, -1);
        +print $_glerr == GL_INVALID_ENUM
        $1 = 1
        +continue

        Catchpoint 1 (GL_INVALID_VALUE, 0x501, from glDrawArrays (mode=GL_POINTS, first=0, count=-1) at opengl.c:81), errors () at opengl.c:82
        82	    printf("list %u\n", glGenLists(1));
        +continue

        Catchpoint 1 (GL_INVALID_VALUE, 0x501, from glMultiDrawArrays (mode=GL_BLEND, first=0x0, count=0x8, drawcount=-2) at opengl.c:87), errors () at opengl.c:88
        88	    printf("last %#x\n", glGetError());
        +delete
        +continue
        early 0x501
        list 1
        first 0x500, then 0
        after drawing 0
        last 0x501
        [Inferior 1 (process PID) exited normally]
    "#]].assert_eq(&transcript);
    assert!(transcript.contains(&run(with_rocm(&program.path).arg("errors")).success()));
}

#[test]
fn an_opengl_error_from_before_the_catchpoint_is_blamed_on_no_call_and_is_not_lost() {
    let output = quiet(&opengl())
        .transcript("break @after_early; run errors; catch glerr if $_glerr == GL_INVALID_VALUE; continue; delete; continue");
    assert_in_order(
        &output,
        &["Catchpoint 2 (GL_INVALID_VALUE, 0x501, from glDrawArrays", "early 0x501\n", "first 0x500"],
    );
}

#[test]
fn catching_errors_from_within_a_primitive_causes_none() {
    let output =
        quiet(&opengl()).transcript("tbreak glVertex2i; run errors; catch glerr; continue; continue");
    assert_in_order(
        &output,
        &["Catchpoint 2 (GL_INVALID_VALUE, 0x501, from glMultiDrawArrays", "after drawing 0\n"],
    );
}

#[test]
fn an_opencl_error_is_named_even_if_the_program_does_not_ask_for_it() {
    let output = Debugger::on_gpu(&Gpu::any(), &opencl())
        .transcript("catch clerr; tbreak clCreateBuffer; run; continue; continue; continue");
    assert_in_order(
        &output,
        &[
            "flags=(CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS), size=64, host_ptr=0x0, errcode_ret=0x0)",
            "Catchpoint 1 (CL_INVALID_COMMAND_QUEUE, -36, from clFlush (command_queue=0x0) at ",
            "Catchpoint 1 (CL_INVALID_BUFFER_SIZE, -61, from clCreateBuffer (",
            "flush -36\nbuffer (nil)\n",
            "exited normally",
        ],
    );
}

#[test]
fn hip_calls_are_stepped_and_their_errors_caught() {
    let gpu = Gpu::any();
    let output = Debugger::on_gpu(&gpu, &hip(&gpu)).transcript(
        "catch hiperr; break hipMalloc; run; next; next; finish frame; finish; continue; print $_hiperr; continue; continue; print $_hiperr",
    );
    assert_in_order(
        &portable(&output),
        &[
            "Breakpoint 2, hipMalloc (ptr=0xADDRESS, size=256)",
            "numBlocks={x = 1, y = 2, z = 1}, dimBlocks={x = 64, y = 1, z = 1}, args=0xADDRESS, sharedMemBytes=0, stream=0x0)",
            "sizeBytes=4, kind=hipMemcpyDeviceToHost)",
            "The program has loaded nothing that ends a frame (swap)",
            "+finish\nmain (",
            "Catchpoint 1 (hipErrorInvalidDevice, 101, from hipSetDevice (deviceId=99) at ",
            "$1 = 101",
            "Catchpoint 1 (hipErrorInvalidValue, 1, from hipFree (",
            "device 101\nfree 1\nlast 1\n",
            "$2 = void",
        ],
    );
}
