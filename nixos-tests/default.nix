# The flake's checks: tests of the Nix code, and a NixOS VM for each scenario.
{ pkgs, self }:
let
  inherit (pkgs) lib;
  inherit (self.packages.${pkgs.stdenv.hostPlatform.system}) hermex;

  configuration = import ./configuration.nix { inherit hermex pkgs; };

  scenarios = map (lib.removeSuffix ".sh") (
    lib.filter (lib.hasSuffix ".sh") (lib.attrNames (builtins.readDir ./scenarios))
  );

  timeLimit =
    scenario:
    let
      found = builtins.match ".*\n# Time limit: ([0-9]+) seconds\\.\n.*" (builtins.readFile ./scenarios/${scenario}.sh);
    in
    if found == null then 600 else lib.toInt (lib.head found);

  vmTest =
    scenario:
    pkgs.testers.runNixOSTest {
      name = "hermex-${scenario}";
      globalTimeout = 900 + timeLimit scenario;

      nodes.machine = {
        imports = [
          self.nixosModules.default
          configuration.base
          (import ./existing.nix { inherit pkgs; })
        ];
        specialisation = lib.optionalAttrs (configuration.variants ? ${scenario}) {
          ${scenario}.configuration = configuration.variants.${scenario};
        };
        system.switch.enable = true;

        # NixOS tests panic when any memory limit bites, and one scenario wants that bite.
        boot.kernel.sysctl."vm.panic_on_oom" = 0;
        boot.supportedFilesystems = [ "btrfs" ];
        security.polkit.enable = true;
        users.users.alice = {
          isNormalUser = true;
          uid = 1000;
        };
        # In the Debian guest, this unit is the distribution's own.
        systemd.services.nginx.serviceConfig =
          let
            config = pkgs.writeText "nginx.conf" "pid /run/nginx.pid; events {} http { access_log off; server { listen 127.0.0.1:80; return 200; } }";
            nginx = "${pkgs.nginx}/bin/nginx -e stderr -c ${config} -g 'daemon on; master_process on;'";
          in
          {
            Type = "forking";
            PIDFile = "/run/nginx.pid";
            ExecStartPre = "${nginx} -t -q";
            ExecStart = nginx;
            ExecReload = "${nginx} -s reload";
            ExecStop = "-${nginx} -s quit";
          };
        virtualisation.cores = 2; # so that a set of processors can leave one out
        virtualisation.emptyDiskImages = [
          256
          256
        ];
        virtualisation.qemu.options = lib.remove "" (
          lib.splitString "\n" (builtins.readFile ./qemu-devices)
        );
      };

      testScript = ''
        machine.wait_for_unit("multi-user.target")
        machine.succeed("bash ${./scenarios}/run ${scenario} </dev/null >&2", timeout=${toString (timeLimit scenario)})
      '';
    };

  passes = name: result: pkgs.writeText "hermex-test-${name}" result;
in
{
  package = hermex;
  render = passes "render" (import ./eval/render.nix);
  module = passes "module" (import ./eval/module.nix { inherit pkgs; });
  library = import ./eval/library.nix { inherit pkgs; };
}
// lib.listToAttrs (map (name: lib.nameValuePair "vm-${name}" (vmTest name)) scenarios)
