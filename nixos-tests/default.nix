# The flake's checks: tests of the Nix code, and a NixOS VM for each scenario.
{ pkgs, self }:
let
  inherit (pkgs) lib;
  inherit (self.packages.${pkgs.stdenv.hostPlatform.system}) hermex;

  configuration = import ./configuration.nix { inherit hermex pkgs; };

  scenarios = map (lib.removeSuffix ".sh") (
    lib.filter (lib.hasSuffix ".sh") (lib.attrNames (builtins.readDir ./scenarios))
  );

  vmTest =
    scenario:
    pkgs.testers.runNixOSTest {
      name = "hermex-${scenario}";

      nodes.machine = {
        imports = [
          self.nixosModules.default
          configuration.base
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
        machine.succeed("bash ${./scenarios}/run ${scenario} </dev/null >&2")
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
