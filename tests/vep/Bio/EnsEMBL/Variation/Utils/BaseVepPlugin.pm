# The little of VEP's base class that the plugin uses.
package Bio::EnsEMBL::Variation::Utils::BaseVepPlugin;
use strict;
use warnings;

sub new {
    my ($class, $config, @params) = @_;
    return bless { config => $config, params => \@params }, $class;
}
sub config { return $_[0]{config} }
sub params { return $_[0]{params} }

1;
