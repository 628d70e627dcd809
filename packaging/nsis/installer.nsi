; Installs for one user, always in %LOCALAPPDATA%\Programs\mcptray, since clients' entries name that folder:
;   bin\            the launchers, each of which starts the newest runtime
;   runtime\BUILD\  one for each build, kept for as long as something runs from it
;   retired\        launchers that were running when an upgrade replaced them

Target amd64-unicode
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma
SetCompressorDictSize 32
AllowSkipFiles off
Name "mcptray"
BrandingText "mcptray ${VERSION}"
OutFile "${OUTPUT}"
ShowUninstDetails show

!include LogicLib.nsh
!include MUI2.nsh
!include WinMessages.nsh

!define HOME "$LOCALAPPDATA\Programs\mcptray"
!define RUNTIME "$INSTDIR\runtime\${BUILD}"
!define STEPS '"${RUNTIME}\python.exe" -I "${RUNTIME}\setup_steps.py"'
!define LISTING "Software\Microsoft\Windows\CurrentVersion\Uninstall\mcptray"
!define AT_NEXT_LOGIN "Software\Microsoft\Windows\CurrentVersion\RunOnce"

!define MUI_ICON "${STAGE}/mcptray.ico"
!define MUI_UNICON "${STAGE}/mcptray.ico"
!define MUI_WELCOMEPAGE_TEXT "$(Welcome)"
!define MUI_FINISHPAGE_RUN "$INSTDIR\bin\mcptray-app.exe"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!define MUI_UNCONFIRMPAGE_TEXT_TOP "$(Leaving)"
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English
!insertmacro MUI_LANGUAGE SimpChinese

LangString Welcome ${LANG_ENGLISH} "This installs mcptray ${VERSION} for you alone, with a Start-menu entry and the command mcptray.$\r$\n$\r$\nYour AI clients can stay open, and keep their tools. If mcptray is in the tray, quit it and open it again afterwards."
LangString Welcome ${LANG_SIMPCHINESE} "将仅为你安装 mcptray ${VERSION}，并添加“开始”菜单项和 mcptray 命令。$\r$\n$\r$\nAI 客户端可以保持打开，其工具不受影响。如果 mcptray 正在托盘中运行，请在安装后退出并重新打开它。"
LangString Leaving ${LANG_ENGLISH} "mcptray will be closed and taken out of every client. Your own servers get their commands back; those that need mcptray stop working. Its data folder stays."
LangString Leaving ${LANG_SIMPCHINESE} "mcptray 将被关闭，并从所有客户端中移除。你自己的服务器会恢复原来的命令；依赖 mcptray 的服务器将停止工作。数据文件夹会保留。"
LangString NotInstalled ${LANG_ENGLISH} "mcptray could not be installed; the details give the cause. Mend it and run this installer again."
LangString NotInstalled ${LANG_SIMPCHINESE} "无法安装 mcptray，原因见详细信息。请解决后重新运行此安装程序。"
LangString NotDetached ${LANG_ENGLISH} "mcptray could not be taken out of every client, so nothing was deleted. Mend the cause that the details give, and uninstall again. If mcptray itself is damaged, first install it again."
LangString NotDetached ${LANG_SIMPCHINESE} "无法从所有客户端中移除 mcptray，因此没有删除任何内容。请解决详细信息中的问题后再次卸载。如果 mcptray 本身已损坏，请先重新安装。"

!macro Step NAME FAILURE
    nsExec::ExecToLog '${STEPS} ${NAME}'
    Pop $0
    ${If} $0 != 0
        MessageBox MB_ICONSTOP "${FAILURE}" /SD IDOK
        SetErrorLevel 2
        Abort
    ${EndIf}
    ; PATH has changed.
    SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
!macroend

; A program that is running cannot be opened for writing.
!macro RemoveIfIdle FOLDER
    ClearErrors
    FileOpen $2 "${FOLDER}\python.exe" a
    FileClose $2
    FileOpen $2 "${FOLDER}\pythonw.exe" a
    FileClose $2
    ${IfNot} ${Errors}
        RMDir /r "${FOLDER}"
    ${EndIf}
!macroend

!macro RemoveIdleRuntimes KEPT
    SetDetailsPrint textonly
    FindFirst $0 $1 "$INSTDIR\runtime\*"
    ${DoWhile} $1 != ""
        ${If} $1 != "."
        ${AndIf} $1 != ".."
        ${AndIf} $1 != "${KEPT}"
            !insertmacro RemoveIfIdle "$INSTDIR\runtime\$1"
        ${EndIf}
        FindNext $0 $1
    ${Loop}
    FindClose $0
    RMDir /r "$INSTDIR\retired"
    SetDetailsPrint both
!macroend

Function .onInit
    StrCpy $INSTDIR "${HOME}"
FunctionEnd

Function un.onInit
    StrCpy $INSTDIR "${HOME}"
FunctionEnd

Section
    DeleteRegValue HKCU "${AT_NEXT_LOGIN}" "mcptray"
    ; Installing the same build again is a repair. While it runs, only its missing files are put back.
    SetDetailsPrint textonly
    !insertmacro RemoveIfIdle "${RUNTIME}"
    SetOverwrite off
    SetOutPath "${RUNTIME}"
    File /r "${STAGE}/runtime/*"
    SetOverwrite on
    SetOutPath "$INSTDIR"
    RMDir /r "$INSTDIR\licences"
    File /r "${STAGE}/licences"
    File "${STAGE}/mcptray.ico"
    SetDetailsPrint both

    !insertmacro Step install "$(NotInstalled)"
    ; Not at an upgrade: the user may have switched it off in Preferences.
    ${IfNot} ${FileExists} "$INSTDIR\uninstall.exe"
        CreateShortcut /NoWorkingDir "$SMPROGRAMS\mcptray.lnk" "$INSTDIR\bin\mcptray-app.exe" "" "$INSTDIR\mcptray.ico"
    ${EndIf}
    WriteUninstaller "$INSTDIR\uninstall.exe"
    WriteRegStr HKCU "${LISTING}" DisplayName "mcptray"
    WriteRegStr HKCU "${LISTING}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${LISTING}" DisplayIcon "$INSTDIR\mcptray.ico"
    WriteRegStr HKCU "${LISTING}" InstallLocation "$INSTDIR"
    WriteRegStr HKCU "${LISTING}" UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegStr HKCU "${LISTING}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
    WriteRegDWORD HKCU "${LISTING}" EstimatedSize ${KILOBYTES}
    WriteRegDWORD HKCU "${LISTING}" NoModify 1
    WriteRegDWORD HKCU "${LISTING}" NoRepair 1
    !insertmacro RemoveIdleRuntimes "${BUILD}"
SectionEnd

Section Uninstall
    ; A process's own folder cannot be deleted.
    SetOutPath "$TEMP"
    !insertmacro Step uninstall "$(NotDetached)"
    Delete "$SMPROGRAMS\mcptray.lnk"
    Delete "$SMSTARTUP\mcptray.lnk"
    DeleteRegKey HKCU "${LISTING}"
    !insertmacro RemoveIdleRuntimes ""
    RMDir "$INSTDIR\runtime"
    RMDir /r "$INSTDIR\bin"
    RMDir /r "$INSTDIR\licences"
    Delete "$INSTDIR\mcptray.ico"
    Delete "$INSTDIR\uninstall.exe"
    RMDir "$INSTDIR"
    ; What remains is serving a client that is open.
    ${If} ${FileExists} "$INSTDIR\*"
        WriteRegStr HKCU "${AT_NEXT_LOGIN}" "mcptray" '"$SYSDIR\cmd.exe" /d /c rmdir /s /q "$INSTDIR"'
    ${EndIf}
SectionEnd
