;;; emacs-sessions.el --- Debug saxpy's kernel from Emacs  -*- lexical-binding: t -*-

;;; Commentary:

;; Each session takes the source file and the line to stop at, and prints what a user would see.
;; The program lies beside its source.

;;; Code:

(require 'gdb-mi)
(require 'dap-mode)

(defconst sessions-deadline-seconds 240)

(defun sessions-await (condition)
  "Let the debugger's output in until CONDITION gives something, and return that."
  (with-timeout (sessions-deadline-seconds (error "Gave up on %S" condition))
    (while (not (funcall condition))
      (accept-process-output nil 0.05))
    (funcall condition)))

(defun sessions-show (buffer pattern)
  "Wait until BUFFER has text that matches PATTERN, and print that."
  (sessions-await
   (lambda () (with-current-buffer buffer (string-match-p pattern (buffer-string)))))
  (let ((text (with-current-buffer buffer (buffer-string))))
    (string-match pattern text)
    (princ (concat (replace-regexp-in-string "[ \t]+" " " (match-string 0 text)) "\n"))))

(defun sessions-visit (source line)
  "Put point on LINE of SOURCE."
  (find-file source)
  (goto-char (point-min))
  (forward-line (1- line)))

(defun sessions-gdb (source line)
  "Debug with \\[gdb], up to LINE of SOURCE and on."
  (gdb (concat gud-gdb-command-name " " (file-name-sans-extension source)))
  (let ((type (lambda (command) (gdb-send (get-buffer-process gud-comint-buffer) command)))
        (await-line (lambda (line) (sessions-await (lambda () (and (eql gdb-selected-line line)
                                                                   (not gdb-handler-list)))))))
    (sessions-await (lambda () (and gdb-prompt-name (not gdb-handler-list))))
    (sessions-visit source line)
    (call-interactively 'gud-break)
    (sessions-show (gdb-get-buffer-create 'gdb-breakpoints-buffer) "1 +breakpoint +keep +y")
    (funcall type "run")
    (funcall await-line line)
    (sessions-show (gdb-get-buffer-create 'gdb-stack-buffer) "0 +in saxpy")
    (sessions-show (gdb-get-buffer-create 'gdb-threads-buffer) "AMDGPU Wave")
    (funcall type "delete")
    (funcall type "work-item 70")
    (sessions-show (gdb-get-buffer-create 'gdb-locals-buffer) "int +i +70")
    (call-interactively 'gud-next)
    (funcall await-line (1+ line))
    (sessions-show (gdb-get-buffer 'gdb-locals-buffer) "float +sum +141")
    (sessions-show (gdb-get-buffer-create 'gdb-registers-buffer) "exec +0xf+")
    (sessions-show (gdb-get-buffer-create 'gdb-disassembly-buffer) "flat_store_dword")
    (call-interactively 'gud-cont)
    (sessions-show (gdb-get-buffer 'gdb-inferior-io) "y\\[0\\].*wrong=[0-9]+")
    (sessions-show gud-comint-buffer "exited normally")))

(defun sessions-dap (source line)
  "Debug with `dap-debug', up to LINE of SOURCE and on."
  (sessions-visit source line)
  (dap-breakpoint-add)
  (plist-put (dap--get-breakpoint-at-point) :condition "i == 70")
  (dap-debug (copy-tree (cdr (assoc "wavebreak" dap-debug-template-configurations))))
  (let* ((session (dap--cur-session))
         (frame (lambda (field)
                  (when-let ((active (dap--debug-session-active-frame session)))
                    (gethash field active))))
         (show (lambda (line expression)
                 (sessions-await (lambda () (eql (funcall frame "line") line)))
                 (let ((reply (dap-request session "evaluate" :expression expression :context "repl"
                                           :frameId (funcall frame "id"))))
                   (princ (format "in %s, %s: %s\n" (funcall frame "name") expression
                                  (gethash "result" reply)))))))
    (funcall show line "scaled")
    (call-interactively 'dap-next)
    (funcall show (1+ line) "print sum")
    (call-interactively 'dap-continue)
    (sessions-show (dap--debug-session-output-buffer session) "y\\[0\\].*wrong=[0-9]+")
    (sessions-await (lambda () (not (dap--session-running session))))))

;;; emacs-sessions.el ends here
